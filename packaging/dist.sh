#!/usr/bin/env bash
# Run by "make dist" from the top of the checkout: dist.sh VERSION LDFLAGS OUTPUT_DIR OS/ARCH...
set -euo pipefail
umask 022
version=$1 ldflags=$2 output=$3
shift 3

# go-zookeeper reads no other characters in srvr's version line, and dpkg wants a digit first.
if [[ ! $version =~ ^[0-9][A-Za-z0-9.-]*$ ]]; then
	echo "VERSION=$version: expected a digit, then letters, digits, dots and hyphens, such as 1.2.0-rc1" >&2
	exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$output"

# lay_out DIR OS ARCH
lay_out() {
	mkdir -p "$1/conf"
	CGO_ENABLED=0 GOOS=$2 GOARCH=$3 go build -trimpath -ldflags "-s -w $ldflags" -o "$1/bin/" ./cmd/...
	cp scripts/*.sh "$1/bin/"
	cp conf/zoo_sample.cfg "$1/conf/"
	cp -R docs "$1/"
	chmod -R u=rwX,go=rX "$1"
}

# make_tarball DIR FILE. Root unpacks a file with the owner that it has here.
make_tarball() {
	tar --owner=0 --group=0 --numeric-owner -C "$(dirname "$1")" -czf "$2" "$(basename "$1")"
	echo "$2"
}

# make_deb DIR ARCH FILE. It has no path in common with Debian's zookeeper package.
make_deb() {
	local root=$1.deb program
	mkdir -p "$root"/{DEBIAN,etc/paddock,var/{lib,log}/paddock,lib/systemd/system} \
		"$root"/usr/{bin,lib/{paddock,sysusers.d},share/doc}
	cp -R "$1/bin" "$root/usr/lib/paddock/"
	cp -R "$1/docs" "$root/usr/share/doc/paddock"
	ln -s ../../../etc/paddock "$root/usr/lib/paddock/conf"
	ln -s ../../../var/log/paddock "$root/usr/lib/paddock/logs"
	for program in cmd/*; do
		[[ $program == cmd/zk-ctl ]] || ln -s "../lib/paddock/bin/${program#cmd/}" "$root/usr/bin/"
	done
	install -m 644 packaging/debian/zoo.cfg "$root/etc/paddock/"
	install -m 644 packaging/debian/paddock.service "$root/lib/systemd/system/"
	install -m 644 packaging/debian/sysusers.conf "$root/usr/lib/sysusers.d/paddock.conf"
	install -m 755 packaging/debian/{postinst,prerm} "$root/DEBIAN/"
	echo /etc/paddock/zoo.cfg >"$root/DEBIAN/conffiles"
	# To dpkg, 1.0~rc1 comes before 1.0.
	sed -e "s/@VERSION@/$(tr - '~' <<<"$version")/" -e "s/@ARCH@/$2/" -e "s/@KIB@/$(du -sk "$root" | cut -f1)/" \
		packaging/debian/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$3" >/dev/null
	echo "$3"
}

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	tree=$work/$os-$arch/paddock-$version
	lay_out "$tree" "$os" "$arch"
	make_tarball "$tree" "$output/paddock-$version-$os-$arch.tar.gz"
	if [[ $os != linux ]]; then
		continue
	elif command -v dpkg-deb >/dev/null; then
		make_deb "$tree" "$arch" "$output/paddock_${version}_$arch.deb"
	else
		echo "No Debian package for $arch: dpkg-deb is not installed." >&2
	fi
done
