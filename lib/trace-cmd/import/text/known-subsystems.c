/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A number is a choice or flags only if all kernels give its words the same values. */
#include "import/text/known.h"

#define BOOL(name) "{choice " name " false true}"
#define WORK "work struct {ptr work}"
#define TIMER "timer={ptr} function={symbol}"
#define HRTIMER "hrtimer={ptr} function={symbol}"
#define EXPIRES " expires={long} softexpires={long}"
#define TIMEOUT " expires={u64} [timeout={long}]"
#define TIMER_PLACE " cpu={uint} idx={uint} flags={string}"
#define HRTIMER_MODE                                                                               \
	" mode={choice mode ABS REL ABS|PINNED REL|PINNED ABS|SOFT REL|SOFT ABS|PINNED|SOFT "      \
	"REL|PINNED|SOFT ABS|HARD REL|HARD ABS|PINNED|HARD REL|PINNED|HARD}"
#define ALLOCATION "call_site={site} ptr={ptr}"
/* As libtraceevent's plugin prints it. */
#define BY_PLUGIN "~({site call_site}) " ALLOCATION
#define SIZES " bytes_req={u64} bytes_alloc={u64} gfp_flags={string}"
#define ACCOUNTED " node={int} accounted=" BOOL("accounted")
#define PAGE "page={ptr} pfn=0x{hex pfn} order={uint}"
#define FILE_PAGE "dev {fs_dev s_dev} ino {hex i_ino}"
#define PACKET "dev={string +name} skbaddr={ptr} len={uint}"
#define VLAN                                                                                          \
	" queue_mapping={uint} skbaddr={ptr} vlan_tagged={uint} vlan_proto=0x{hex%04llx vlan_proto} " \
	"vlan_tci=0x{hex%04llx vlan_tci} protocol=0x{hex%04llx protocol} ip_summed={uint}"
#define TRANSMIT                                                                                   \
	"dev={string +name}" VLAN " len={uint} data_len={uint} network_offset={int} "              \
	"transport_offset_valid={uint} transport_offset={int} tx_flags={uint} gso_size={uint} "    \
	"gso_segs={uint} gso_type={hex%#llx}"
#define RECEIVE                                                                                    \
	"dev={string +name} napi_id={hex%#llx}" VLAN " hash=0x{hex%08llx hash} l4_hash={uint} "    \
	"len={uint} data_len={uint} truesize={uint} mac_header_valid={uint} mac_header={int} "     \
	"nr_frags={uint} gso_size={uint} gso_type={hex%#llx}"
#define COOKIE " net_cookie={u64}"
#define FAMILY "family={choice family AF_INET=2 AF_INET6=10}"
#define PROTOCOL                                                                                   \
	"{choice protocol IPPROTO_TCP=6 IPPROTO_DCCP=33 IPPROTO_SCTP=132 IPPROTO_MPTCP=262}"
#define TCP_PROBE                                                                                  \
	FAMILY " src={string} dest={string} mark={hex%#llx} data_len={uint} snd_nxt={hex%#llx} "   \
	       "snd_una={hex%#llx} snd_cwnd={uint} ssthresh={uint} snd_wnd={uint} srtt={uint} "    \
	       "rcv_wnd={uint} sock_cookie={hex}"
#define ENDS                                                                                       \
	"sport={uint} dport={uint} saddr={ipv4} daddr={ipv4} saddrv6={ipv6 +saddr_v6} "            \
	"daddrv6={ipv6 +daddr_v6}"
#define TCP_STATE(name)                                                                            \
	" " name "={choice " name " TCP_ESTABLISHED=1 TCP_SYN_SENT TCP_SYN_RECV TCP_FIN_WAIT1 "    \
	"TCP_FIN_WAIT2 TCP_TIME_WAIT TCP_CLOSE TCP_CLOSE_WAIT TCP_LAST_ACK TCP_LISTEN "            \
	"TCP_CLOSING TCP_NEW_SYN_RECV}"
#define BDI "bdi {string name}: "
#define WRITEBACK_CONTROL                                                                          \
	BDI "towrt={long +nr_to_write} skip={long +pages_skipped} mode={int +sync_mode} "          \
	    "kupd={int +for_kupdate} bgrd={int +for_background}"
#define WRITEBACK_RANGE                                                                            \
	" cyclic={int +range_cyclic} start={signed_hex%#lx +range_start} "                         \
	"end={signed_hex%#lx +range_end} cgroup_ino={u64}"
#define MAPLE_NODE "{ptr node} ({u64 min} {u64 max}) range:"
#define IOMAP "dev {fs_dev dev} ino 0x{hex ino} "
#define IOMAP_RANGE IOMAP "pos 0x{signed_hex pos} length 0x{hex length} "
#define IOMAP_MAPPING                                                                              \
	IOMAP "bdev {fs_dev bdev} addr 0x{hex addr} offset 0x{signed_hex offset} "                 \
	      "length 0x{hex length} type {choice type HOLE DELALLOC MAPPED UNWRITTEN INLINE}"
#define IOMAP_CALL                                                                                 \
	" flags {string flag_names} (0x{hex flags}) ops {symbol ops} caller {site caller}"

/* clang-format off */
const struct tc_known_event tc_known_subsystem_events[] = {
	{ "workqueue", "workqueue_queue_work", {
		"work struct={ptr +work} function={symbol} workqueue={string} req_cpu={int} cpu={int}",
		"work struct={ptr work} function={symbol} workqueue={string} req_cpu={uint} cpu={uint}",
	} },
	{ "workqueue", "workqueue_activate_work", { WORK, WORK " function={symbol}" } },
	{ "workqueue", "workqueue_execute_start workqueue_execute_end", {
		WORK,
		WORK ": function {symbol function}",
	} },

	{ "timer", "timer_init timer_cancel timer_expire_exit", { "timer={ptr}" } },
	{ "timer", "timer_start", {
		TIMER TIMEOUT TIMER_PLACE,
		TIMER TIMEOUT " bucket_expiry={u64}" TIMER_PLACE,
	} },
	{ "timer", "timer_expire_entry", { TIMER " now={u64}", TIMER " now={u64} baseclk={u64}" } },
	{ "timer", "hrtimer_cancel hrtimer_expire_exit", { "hrtimer={ptr}" } },
	{ "timer", "hrtimer_init hrtimer_setup", {
		"hrtimer={ptr} clockid={choice clockid CLOCK_REALTIME CLOCK_MONOTONIC "
		"CLOCK_BOOTTIME=7 CLOCK_TAI=11}" HRTIMER_MODE,
	} },
	{ "timer", "hrtimer_start", {
		HRTIMER EXPIRES,
		HRTIMER EXPIRES HRTIMER_MODE,
		HRTIMER EXPIRES HRTIMER_MODE " was_armed={uint}",
		"~" HRTIMER "/0x0" EXPIRES,
	} },
	{ "timer", "hrtimer_expire_entry", {
		HRTIMER " now={long}",
		"~hrtimer={ptr} now={long} function={symbol}/0x0",
	} },
	{ "timer_migration", "tmigr_group_set_cpu_active tmigr_group_set_cpu_inactive", {
		"group={ptr} lvl={uint} numa={int +numa_node} active={hex} migrator={hex} "
		"parent={ptr} childmask={hex}",
	} },
	{ "timer_migration", "tmigr_update_events", {
		"child={ptr} group={ptr} group_lvl={uint} child_active={hex} group_active={hex} "
		"nextevt={u64} next_expiry={u64 +group_next_expiry} child_evt_expiry={u64} "
		"child_evtcpu={int}",
	} },

	{ "signal", "signal_generate", {
		"sig={int} errno={int} code={int} comm={comm} pid={pid} grp={int +group} "
		"res={int +result}",
	} },
	{ "signal", "signal_deliver", {
		"sig={int} errno={int} code={int} sa_handler={hex} sa_flags={hex}",
	} },
	{ "exceptions", "page_fault_user page_fault_kernel", {
		"address={symbol} ip={symbol} error_code=0x{hex error_code}",
	} },
	{ "ipi", "ipi_send_cpu", { "cpu={uint} callsite={site} callback={site}" } },
	{ "csd", "csd_queue_cpu", { "cpu={uint} callsite={site} func={symbol} csd={ptr}" } },
	{ "csd", "csd_function_entry csd_function_exit", { "func={symbol}, csd={ptr}" } },
	{ "lock", "contention_begin", {
		"{ptr lock_addr} (flags={flags flags SPIN READ WRITE RT PERCPU MUTEX})",
	} },
	{ "lock", "contention_end", { "{ptr lock_addr} (ret={int})" } },
	{ "rcu", "rcu_utilization", { "{string s}" } },
	{ "module", "module_get module_put", { "{string name} call_site={symbol +ip} refcnt={int}" } },
	{ "capability", "cap_capable", {
		"cred {ptr cred}, target_ns {ptr target_ns}, capable_ns {ptr capable_ns}, "
		"cap {int cap}, ret {int ret}",
	} },
	{ "x86_fpu", "x86_fpu_*", {
		"x86/fpu: {ptr fpu} load: {uint load_fpu} xfeatures: {hex xfeatures} "
		"xcomp_bv: {hex xcomp_bv}",
	} },

	{ "kmem", "kmalloc kmalloc_node kmem_cache_alloc kmem_cache_alloc_node", {
		ALLOCATION SIZES ACCOUNTED,
		ALLOCATION " name={string}" SIZES ACCOUNTED,
		ALLOCATION SIZES " accounted=" BOOL("accounted"),
		ALLOCATION SIZES " node={int}",
		ALLOCATION SIZES,
		BY_PLUGIN SIZES ACCOUNTED,
		BY_PLUGIN " name={string}" SIZES ACCOUNTED,
		BY_PLUGIN SIZES " node={int}",
		BY_PLUGIN SIZES,
	} },
	{ "kmem", "kfree kmem_cache_free", {
		ALLOCATION,
		ALLOCATION " name={string}",
		BY_PLUGIN,
		BY_PLUGIN " name={string}",
	} },
	{ "kmem", "mm_page_alloc", { PAGE " migratetype={int} gfp_flags={string}" } },
	{ "kmem", "mm_page_alloc_zone_locked", { PAGE " migratetype={int} percpu_refill={int}" } },
	{ "kmem", "mm_page_pcpu_drain", { PAGE " migratetype={int}" } },
	{ "kmem", "mm_page_free mm_page_free_batched", { PAGE } },
	{ "kmem", "rss_stat", {
		"mm_id={uint} curr={uint} type={choice +member MM_FILEPAGES MM_ANONPAGES MM_SWAPENTS "
		"MM_SHMEMPAGES} size={long}B",
		"mm_id={uint} curr={uint} member={int} size={long}B",
	} },
	{ "percpu", "percpu_alloc_percpu", {
		"call_site={site} reserved={uint} is_atomic={uint} size={u64} align={u64} "
		"base_addr={ptr} off={int} ptr={ptr} bytes_alloc={u64} gfp_flags={string}",
	} },
	{ "percpu", "percpu_free_percpu", { "base_addr={ptr} off={int} ptr={ptr}" } },
	{ "vmalloc", "alloc_vmap_area", {
		"va_start: {u64 addr} size={u64} align={u64} vstart=0x{hex vstart} vend=0x{hex vend} "
		"failed={int}",
	} },
	{ "filemap", "mm_filemap_add_to_page_cache mm_filemap_delete_from_page_cache", {
		FILE_PAGE " pfn=0x{hex pfn} ofs={u64} order={uint}",
		FILE_PAGE " page={ptr} pfn=0x{hex pfn} ofs={u64}",
		"~" FILE_PAGE " page={ptr} pfn={u64} ofs={u64}",
	} },
	{ "filemap", "mm_filemap_map_pages mm_filemap_get_pages", {
		"dev={fs_dev +s_dev} ino={hex +i_ino} ofs={string}",
	} },
	{ "filemap", "mm_filemap_fault", { "dev={fs_dev +s_dev} ino={hex +i_ino} ofs={u64}" } },
	{ "mmap", "vm_unmapped_area", {
		"addr=0x{hex addr} err={long} total_vm=0x{hex total_vm} flags=0x{hex flags} "
		"len={hex%#llx +length} lo={hex%#llx +low_limit} hi={hex%#llx +high_limit} "
		"mask={hex%#llx +align_mask} ofs={hex%#llx +align_offset}",
	} },
	{ "mmap", "exit_mmap", { "mt_mod {ptr mt}, DESTROY" } },
	{ "mmap_lock", "mmap_lock_*", {
		"mm={ptr} memcg_path={string} write=" BOOL("write"),
		"mm={ptr} memcg_path={string} write=" BOOL("write") " success=" BOOL("success"),
		"mm={ptr} memcg_id={u64} write=" BOOL("write"),
		"mm={ptr} memcg_id={u64} write=" BOOL("write") " success=" BOOL("success"),
	} },
	{ "memcg", "count_memcg_events mod_memcg_state mod_memcg_lruvec_state", {
		"memcg_id={u64 +id} item={int} val={long}",
	} },
	{ "maple_tree", "ma_op ma_read", {
		"{string fn}\tNode: " MAPLE_NODE " {u64 index}-{u64 last}",
	} },
	{ "maple_tree", "ma_write", {
		"{string fn}\tNode " MAPLE_NODE "{u64 index}-{u64 last} piv ({u64 piv}) val {ptr val}",
	} },
	{ "tlb", "tlb_flush", {
		"pages:{long pages} reason:{string reason_name} ({int reason})",
		"~pages={long} reason={string reason_name} ({int reason})",
	} },

	{ "writeback", "writeback_dirty_folio writeback_dirty_page folio_wait_writeback", {
		BDI "ino={u64} index={u64}",
	} },
	{ "writeback", "writeback_dirty_inode writeback_dirty_inode_start writeback_mark_inode_dirty", {
		BDI "ino={u64} state={string} flags={string}",
	} },
	{ "writeback", "writeback_single_inode writeback_single_inode_start", {
		BDI "ino={u64} state={string} dirtied_when={u64} age={u64} "
		"index={u64 +writeback_index} to_write={long +nr_to_write} wrote={u64} cgroup_ino={u64}",
	} },
	{ "writeback",
	  "writeback_dirty_inode_enqueue writeback_lazytime writeback_lazytime_iput "
	  "sb_mark_inode_writeback sb_clear_inode_writeback", {
		"dev {dev dev} ino {u64 ino} dirtied {u64 dirtied_when} state {string state} "
		"mode 0{octal mode}",
	} },
	{ "writeback", "wbc_writepage", {
		WRITEBACK_CONTROL " reclm={int +for_reclaim}" WRITEBACK_RANGE,
		WRITEBACK_CONTROL WRITEBACK_RANGE,
	} },
	{ "wbt", "wbt_timer", { "{string name}: status={uint}, step={int}, inflight={uint}" } },
	{ "wbt", "wbt_step", {
		"{string name}: {string msg}: step={int}, window={u64}us, background={uint +bg}, "
		"normal={uint}, max={uint}",
	} },
	{ "iomap", "iomap_iter", {
		IOMAP_RANGE "processed {long processed}" IOMAP_CALL,
		IOMAP_RANGE "status {int status}" IOMAP_CALL,
	} },
	{ "iomap", "iomap_iter_dstmap iomap_iter_srcmap", {
		IOMAP_MAPPING " (0x{hex type}) flags {string flag_names} (0x{hex flags})",
		IOMAP_MAPPING " flags {string flag_names}",
	} },
	{ "timestamp", "inode_set_ctime_to_ts", {
		"ino={fs_dev dev}:{u64 ino}:{uint gen} ctime={long ctime_s}.{uint ctime_ns}",
	} },

	{ "net", "net_dev_queue netif_receive_skb netif_rx", { PACKET, PACKET COOKIE } },
	{ "net", "net_dev_xmit", { PACKET " rc={int}", PACKET " rc={int}" COOKIE } },
	{ "net", "net_dev_start_xmit", { TRANSMIT, TRANSMIT COOKIE } },
	{ "net",
	  "netif_rx_entry netif_receive_skb_entry netif_receive_skb_list_entry napi_gro_frags_entry "
	  "napi_gro_receive_entry", { RECEIVE, RECEIVE COOKIE } },
	{ "napi", "napi_poll", {
		"napi poll on napi struct {ptr napi} for device {string dev_name} work {int work} "
		"budget {int budget}",
	} },
	{ "skb", "consume_skb", { "skbaddr={ptr}", "skbaddr={ptr} location={site}" } },
	{ "skb", "kfree_skb", {
		"skbaddr={ptr} protocol={uint} location={site}",
		"skbaddr={ptr} protocol={uint} location={site} reason: {string reason}",
		"skbaddr={ptr} rx_sk={ptr} protocol={uint} location={site} reason: {string reason}",
	} },
	{ "sock", "inet_sock_set_state", {
		FAMILY " protocol=" PROTOCOL " " ENDS TCP_STATE("oldstate") TCP_STATE("newstate"),
	} },
	{ "sock", "sk_data_ready", { "family={uint} protocol={uint} func={symbol +ip}" } },
	{ "sock", "sock_send_length sock_recv_length", {
		"sk address = {ptr sk}, family = {choice family AF_INET=2 AF_INET6=10} protocol = "
		PROTOCOL ", length = {int length}, error = {int error}, flags = 0x{hex flags}",
	} },
	{ "tcp", "tcp_destroy_sock tcp_rcv_space_adjust tcp_receive_reset", {
		FAMILY " " ENDS " sock_cookie={hex}",
	} },
	{ "tcp", "tcp_cong_state_set", { FAMILY " " ENDS " cong_state={uint}" } },
	{ "tcp", "tcp_probe", {
		TCP_PROBE,
		TCP_PROBE " skbaddr={ptr} skaddr={ptr}",
	} },
	{ "tcp", "tcp_sendmsg_locked", {
		"skb_addr {ptr skb_addr} skb_len {int skb_len} msg_left {int msg_left} "
		"size_goal {int size_goal}",
	} },
	{ "fib", "fib_table_lookup", {
		"table {uint tb_id} oif {int oif} iif {int iif} proto {uint proto} "
		"{ipv4 src}/{uint sport} -> {ipv4 dst}/{uint dport} tos {uint tos} scope {uint scope} "
		"flags {hex flags} ==> dev {string name} gw {ipv4 gw4}/{ipv6 gw6} err {int err}",
	} },
	{ "neigh", "neigh_create", {
		"family {uint family} dev {string dev} entries {int entries} "
		"primary_key4 {ipv4 primary_key4} primary_key6 {ipv6 primary_key6} "
		"created {uint created} gc_exempt {uint gc_exempt}",
	} },
};
/* clang-format on */

const size_t tc_nr_known_subsystem_events = TC_ARRAY_SIZE(tc_known_subsystem_events);
