# shellcheck shell=dash
# Makes the guest a KVM host, with a guest of its own: "vm", of two CPUs and with context ID 3.
# shellcheck source=tests/guest-files/etc/remote.sh
. /etc/remote.sh

# inside LINE: runs a line of shell in vm.
cat >/usr/local/bin/inside <<-'END'
	#!/bin/sh
	echo "$*" >/tmp/control.in
	exec awk '/^status / { exit $2 } { print }' /tmp/control.out
END
chmod +x /usr/local/bin/inside

pack_vm() {
	local programs="/usr/local/bin/trace-cmd /usr/local/bin/markers /usr/local/bin/hog" program
	{
		# shellcheck disable=SC2086
		printf '%s\n' $programs /busybox/busybox /etc/helpers.sh /etc/kvm-init
		for program in $programs; do LD_TRACE_LOADED_OBJECTS=1 $program; done | grep -o '/[^ ]*'
		grep -lE 'name=(vmw_)?vsock' /modules/*.ko
	} | awk '{ for (path = $0; path; sub("/[^/]*$", "", path)) print substr(path, 2) }' |
		sort -u | (cd / && cpio -o -H newc) >/tmp/initrd
	mkfifo /tmp/control.in /tmp/control.out
}

# boot_vm KERNEL QEMU-ARGUMENT...
boot_vm() {
	local kernel="$1"
	shift
	[ -e /tmp/initrd ] || pack_vm
	qemu-system-x86_64 -accel kvm -cpu host -smp 2 -m 256 -nodefaults -display none -no-reboot \
		-L /usr/share/seabios -L /usr/share/qemu -serial file:console \
		-kernel "$kernel" -initrd /tmp/initrd \
		-append "$(cat /proc/cmdline) rdinit=/etc/kvm-init cryptomgr.notests" \
		-device vhost-vsock-pci,guest-cid=3 -device virtio-serial-pci \
		-chardev pipe,id=control,path=/tmp/control \
		-device virtserialport,chardev=control,name=control "$@" &
	vm=$!
	timeout 70 inside true
}

end_vm() {
	# shellcheck disable=SC2094 # The first is in vm.
	timeout 10 inside cat agent.log >>agent.log
	kill "$vm"
	wait "$vm" || true
}
