# shellcheck shell=dash
# Puts ftrace back as it was at boot, without the help of the program under test.
boot_options=$(cat "$T/trace_options")
boot_cpus=$(cat "$T/tracing_cpumask")

# put FILE VALUE: some writes are slow even when they change nothing.
put() {
	[ ! -e "$1" ] || [ "$(cat "$1")" = "$2" ] || echo "$2" >"$1"
}

# Twice, since a trigger can keep another from being removed.
remove_triggers() {
	grep -sH '^[^#]' "$1"/events/sched/*/trigger "$1"/events/irq/*/trigger \
		"$1"/events/synthetic/*/trigger "$1"/events/syscalls/sys_*_sync/trigger |
		sed 's/ \[active\]$//; s/:unlimited//' >/tmp/triggers
	cat /tmp/triggers /tmp/triggers | while IFS=: read -r file trigger; do
		echo "!$trigger" >>"$file"
	done
}

make_pristine() {
	[ -e "$T/trace" ] || mount -t tracefs tracefs "$T"
	awk '$2 ~ "^/work/" { print $2 }' /proc/mounts | sort -r | xargs -r umount -l
	umount /proc/kallsyms
	rm -rf /run/*
	echo 0 >"$T/tracing_on"
	put "$T/current_tracer" nop
	put "$T/events/enable" 0
	remove_triggers "$T"
	for instance in "$T"/instances/*; do
		[ -d "$instance" ] && remove_triggers "$instance" && rmdir "$instance"
	done
	for system in sched irq syscalls raw_syscalls timer; do echo 0 >"$T/events/$system/filter"; done
	grep -s '^[^#].*:' "$T/set_ftrace_filter" | sed 's/:unlimited//; s/count=//' >/tmp/commands
	while read -r command; do echo "!$command" >>"$T/set_ftrace_filter"; done </tmp/commands
	for file in set_ftrace_filter set_ftrace_notrace set_graph_function set_graph_notrace \
		set_ftrace_pid set_ftrace_notrace_pid set_event_pid set_event_notrace_pid \
		dynamic_events error_log; do
		grep -qs '^[^#n]\|^n[^o]' "$T/$file" && : >"$T/$file"
	done
	echo "$boot_options" | grep -vxFf "$T/trace_options" | while read -r option; do
		echo "$option" >"$T/trace_options"
	done
	put "$T/options/func_stack_trace" 0
	put "$T/tracing_cpumask" "$boot_cpus"
	put "$T/max_graph_depth" 0
	put "$T/saved_cmdlines_size" 128
	put "$T/buffer_percent" 50
	put "$T/buffer_subbuf_size_kb" 4
	put "$T/tracing_max_latency" 0
	put /proc/sys/kernel/ftrace_enabled 1
	put /proc/sys/kernel/randomize_va_space 0
	put /proc/sys/kernel/stack_tracer_enabled 0
	echo local >"$T/trace_clock"
	echo 1408 >"$T/buffer_size_kb"
	echo 0 >"$T/snapshot"
	: >"$T/trace"
	echo 1 >"$T/tracing_on"
}
