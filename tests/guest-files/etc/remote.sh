# shellcheck shell=dash
# For tests with both ends of a connection in one guest. The client records the instance "host",
# which leaves the top buffer to the agent.

# Compressing the whole symbol table takes seconds under emulation.
head -n 50 /proc/kallsyms >/tmp/kallsyms
mount --bind /tmp/kallsyms /proc/kallsyms
trap 'umount /proc/kallsyms' EXIT

# serve NAME COMMAND...: starts a server in the new folder NAME, which gets its log and its pid.
serve() {
	local name="$1"
	shift
	mkdir "$name"
	(cd "$name" && exec "$@") >"$name/server.log" 2>&1 &
	echo $! >"$name/server.pid"
}

# ready NAME PORT: on TCP, Debian's servers do not say when they are.
ready() {
	await "grep -q listening $1/server.log || netstat -ltn | grep -q ':$2 '"
}

# client NAME COMMAND...: like `run client`, in the folder NAME and with a time limit.
client() {
	local name="$1"
	shift
	(cd "$name" && run client timeout -s KILL 30 "$@")
}

# A workload. Debian's agent turns tracing on only after its client has started the workload.
cat >/tmp/once-tracing <<-'END'
	#!/bin/sh
	. /etc/helpers.sh
	await '[ "$(cat $T/tracing_on)$(cat $T/events/sched/sched_process_exit/enable)" = 11 ]' &&
		exec "$@"
END
chmod +x /tmp/once-tracing

# What an agent changes, to compare before and after.
settings() {
	cat "$T/set_event" "$T/trace_clock" "$T/current_tracer" "$T/tracing_on"
	ls "$T/instances"
}
