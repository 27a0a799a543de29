# shellcheck shell=dash
# For tests with both ends of a connection in one guest. The client records the instance "host",
# which leaves the top buffer to the agent.

few_symbols

# serve NAME COMMAND...: starts a server in the new folder NAME, which gets its log and its pid.
serve() {
	local name="$1"
	shift
	mkdir "$name"
	(cd "$name" && exec "$@") >"$name/server.log" 2>&1 &
	echo $! >"$name/server.pid"
}

# ready NAME: Debian's servers do not say when they are, but then they wait in accept(2).
ready() {
	await "grep -q listening $1/server.log || grep -q '^43 ' /proc/$(cat "$1/server.pid")/syscall"
}

# client NAME COMMAND...: like `run client`, in the folder NAME and for $limit seconds at most.
client() {
	local name="$1"
	shift
	(cd "$name" && run client timeout -s KILL "${limit:-30}" "$@")
}

# A workload. Debian's agent turns tracing on only after its client has started the workload.
cat >/tmp/once-tracing <<-'END'
	#!/bin/sh
	. /etc/helpers.sh
	await '[ "$(cat $T/events/sched/sched_process_exit/enable)$(cat $T/tracing_on)" = 11 ]' &&
		exec "$@"
END
chmod +x /tmp/once-tracing

# What an agent changes, to compare before and after.
settings() {
	cat "$T/set_event" "$T/trace_clock" "$T/current_tracer" "$T/tracing_on"
	ls "$T/instances"
}
