#!/usr/bin/env bash
# Runs the tests of the vector code on an emulated processor with AVX-512, for a Debian machine that has none.
# Bochs boots Debian's kernel with the test programs as its only files. Arguments pick other tests by name.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
(($#)) || set -- float::ecal_edges float::properties instruction_set lanes:: tpc::samples

packages=(bochs bochs-term bochsbios vgabios busybox-static cpio isolinux syslinux-common xorriso)
dpkg --status "${packages[@]}" >/dev/null 2>&1 ||
    $( ((EUID == 0)) || echo sudo) apt-get install -y -qq --no-install-recommends "${packages[@]}"

cargo test --locked --all-features --no-run --lib --test end_to_end --message-format json >"$work/built"
programs() { grep -oP "\"executable\":\"\K[^\"]*/($1)(?=\")" "$work/built"; }
mapfile -t tests < <(programs '(end_to_end|pulsegate_kernels|pulsegate_formats)-[0-9a-f]+')
mapfile -t libraries < <(ldd "${tests[@]}" | grep -oP '/\S+(?= \(0x)' | sort -u)

cd "$work"
mkdir -p root/{bin,dev,proc,tmp} disc/isolinux
cp --parents --dereference "${tests[@]}" "${libraries[@]}" "$(programs pulsegate)" root
cp /bin/busybox root/bin
cat >root/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t devtmpfs dev /dev && grep -q avx512vl /proc/cpuinfo &&
    $(for test in "${tests[@]}"; do echo "${test@Q} --test-threads 1 ${*@Q} &&"; done)
    echo "AVX-512 passes"
sleep 1 && poweroff -f
END
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >disc/initrd

apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | grep -oP 'Depends: \K.*')"
dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >disc/vmlinuz
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc/isolinux
echo "default /vmlinuz initrd=/initrd console=ttyS0,115200 quiet mitigations=off clearcpuid=xsaves,xsavec cryptomgr.notests" \
    >disc/isolinux/isolinux.cfg
xorriso -as mkisofs -quiet -o disc.iso -b isolinux/isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
megs: 1024
cpu: model=corei7_skylake_x, ips=200000000
romimage: file=/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
log: bochs.log
END
# Debian's Bochs starts in its debugger, and wants a terminal. It reports the power going off as a failure.
echo continue >commands
TERM=vt100 timeout 1h script -qc "bochs -q -f bochsrc -rc commands" /dev/null </dev/null >/dev/null || true
cat console
grep -q "test result: ok. [1-9]" console && grep -q "AVX-512 passes" console
