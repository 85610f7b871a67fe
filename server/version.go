package server

// Version is Paddock's own.
const Version = "0.1.0"

// announcedVersion is what monitoring sees. Tools read the leading numbers to learn which ZooKeeper
// features they may use, and go-zookeeper needs this shape and this form of date.
const announcedVersion = "3.9.5-paddock-" + Version + ", built on 01/05/2027 00:00 UTC"
