# shellcheck shell=dash
# What every script in the guest can call.

# run NAME COMMAND...: keeps the output and the status in NAME.out, .err and .status. Never fails.
run() {
	local name="$1" status=0
	shift
	"$@" >"$name.out" 2>"$name.err" || status=$?
	echo "$status" >"$name.status"
}

# await CONDITION: waits for a shell condition, for 20 seconds at most.
await() {
	local tries=400
	until eval "$1" 2>/dev/null; do
		[ $((tries -= 1)) -gt 0 ] || { echo "gave up waiting for: $1" && return 1; }
		usleep 50000
	done
}

# finish NAME PID: waits for a background command, and keeps its status in NAME.status.
finish() {
	local status=0
	wait "$2" || status=$?
	echo "$status" >"$1.status"
}

# The seconds since boot.
now() {
	local seconds
	read -r seconds _ </proc/uptime
	echo "$seconds"
}

# few_symbols [REGEX]: hides the kernel's other symbols, which take seconds to save here.
few_symbols() {
	{ if [ $# = 0 ]; then head -n 50; else grep -E "$1"; fi; } </proc/kallsyms >/tmp/few-symbols
	mount --bind /tmp/few-symbols /proc/kallsyms
}

# cut_power: for a job with `power_cut`, ends the guest as a power failure would.
cut_power() {
	: >/out/cut-power
	sleep 60
}

# crash [COMMAND...]: for a job with `crash`, keeps its results, runs the command, and panics.
crash() {
	local out="/out/${PWD##*/}"
	chmod -R a+rX . && tar -cf "$out.tar" .
	cp /tmp/output "$out.output"
	echo 0 0 0 >"$out.status"
	"$@"
	echo c >/proc/sysrq-trigger
}

# warm_reboot: for a job with `reboots`, resets the machine as a panic would. Memory stays as it
# is, and the script starts again.
warm_reboot() {
	tar -cf /out/before-reboot.tar .
	sync
	echo b >/proc/sysrq-trigger
	sleep 60
}

# rebooted: whether warm_reboot has been called. It brings back the files that were there then.
rebooted() {
	[ -e /out/before-reboot.tar ] && tar -xf /out/before-reboot.tar
}
