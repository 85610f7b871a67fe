# Three servers, on the host's ports 2181 to 2183: docker compose -f packaging/docker/compose.yaml up
x-server: &server
  build:
    context: ../..
    dockerfile: packaging/docker/Dockerfile
  restart: unless-stopped
  healthcheck:
    test: ["CMD", "zkServer.sh", "status"]
    interval: 10s

x-ensemble: &ensemble
  ZOO_SERVERS: server.1=zoo1:2888:3888;2181 server.2=zoo2:2888:3888;2181 server.3=zoo3:2888:3888;2181

services:
  zoo1:
    <<: *server
    environment:
      <<: *ensemble
      ZOO_MY_ID: "1"
    ports: ["127.0.0.1:2181:2181"]
    volumes: ["data1:/data", "datalog1:/datalog"]
  zoo2:
    <<: *server
    environment:
      <<: *ensemble
      ZOO_MY_ID: "2"
    ports: ["127.0.0.1:2182:2181"]
    volumes: ["data2:/data", "datalog2:/datalog"]
  zoo3:
    <<: *server
    environment:
      <<: *ensemble
      ZOO_MY_ID: "3"
    ports: ["127.0.0.1:2183:2181"]
    volumes: ["data3:/data", "datalog3:/datalog"]

volumes:
  data1:
  datalog1:
  data2:
  datalog2:
  data3:
  datalog3:
