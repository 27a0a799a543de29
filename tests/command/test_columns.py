"""A field means the same in SQL, the exports and Python, and an event has one stack."""

import csv
import json

import library
import pytest
import traces
from harness import ours

# As in kvm_exit: `isa` chooses the table, and flags follow the name.
EXIT = (
    '"reason %s%s%s at %ps in %s: %s",'
    ' (REC->isa == 1) ? __print_symbolic(REC->reason & 0xffff, { 56, "APIC_WRITE" })'
    ' : __print_symbolic(REC->reason, { 56, "write_dr8" }),'
    ' (REC->isa == 1 && REC->reason & ~0xffff) ? " " : "",'
    ' (REC->isa == 1) ? __print_flags(REC->reason & ~0xffff, " ", { 0x10000, "FAILED" }) : "",'
    ' (void *)REC->ip, REC->place, REC->ok ? "handled" : "unhandled"'
)
FIELDS = ["reason", "isa", "ip", "place", "ok"]
DERIVED = ["ip_symbol", "place_string", "reason_name", "place_address", "ok_name"]
VALUES = [
    ["vmx_run", "entry", "APIC_WRITE", 0x5000, "handled"],
    ["vmx_run", None, "APIC_WRITE FAILED", 0x6000, "unhandled"],
    ["vmx_run", None, "write_dr8", 0, "unhandled"],
    ["vmx_run", None, "0x7", 0, "unhandled"],
]


@pytest.fixture(params=[{}, dict(big_endian=True, long_size=4)], ids=["le64", "be32"])
def exits(request):
    trace = traces.Trace(**request.param).printk(0x5000, "entry")
    trace.define(
        "kvm/leave", "u32 reason; u32 isa; unsigned long ip; const char * place; u8 ok", EXIT
    )
    trace.add(1, 0, 7, "leave", reason=56, isa=1, ip="@vmx_run", place=0x5000, ok=1)
    trace.add(2, 0, 7, "leave", reason=0x10038, isa=1, ip="@vmx_run", place=0x6000)
    trace.add(3, 0, 7, "leave", reason=56, isa=2, ip="@vmx_run")
    trace.add(4, 0, 7, "leave", reason=7, isa=1, ip="@vmx_run").write()


def query(sql):
    return json.loads(ours("query", "--format", "json", sql).stdout)


def rows(sql):
    return [list(row.values()) for row in query(sql)]


def exported(*flags):
    return list(map(json.loads, ours("export", "--format", "json", *flags).stdout.splitlines()))


def python(expression):
    code = f"import json, tracecmd; trace = tracecmd.Trace(); print(json.dumps({expression}))"
    return json.loads(library.python("-c", code).stdout)


def test_in_sql(exits):
    assert rows(f"SELECT {', '.join(DERIVED)} FROM leave") == VALUES
    assert rows("SELECT ts FROM leave WHERE reason_name = 'write_dr8'") == [[3]]
    every = query("SELECT * FROM leave")
    assert list(every[0]) == ["ts", "cpu", "pid", "comm", *FIELDS, "stack"]
    assert [row["place"] for row in every] == ["entry", "0x6000", None, None]


def test_in_exports(exits):
    plain = ["reason", "isa", "ip", "ip_symbol", "place", "place_string", "ok"]
    assert list(exported()[0]["fields"]) == plain and exported()[0]["fields"]["place"] == 0x5000
    events = [event["fields"] for event in exported("--all-columns")]
    assert list(events[0]) == plain + DERIVED[2:]
    assert [[fields[name] for name in DERIVED] for fields in events] == VALUES
    ours("export", "--all-columns", "-o", "out.csv")
    with open("out.csv/leave.csv", newline="") as file:
        cells = [[row[name] for name in DERIVED] for row in csv.DictReader(file)]
    assert cells == [["" if value is None else str(value) for value in row] for row in VALUES]


def test_in_python(exits):
    events, fields, columns, plain = python(
        f"[[[event[name] for name in {DERIVED}] for event in trace], next(iter(trace)).fields,"
        " {k: list(v) for k, v in trace.columns('leave', all_columns=True).items()},"
        " list(trace.columns('leave'))]"
    )
    assert events == VALUES == [list(row) for row in zip(*(columns[name] for name in DERIVED))]
    assert list(fields) == FIELDS == plain[4:] and fields["place"] == 0x5000
    assert list(columns) == plain + DERIVED


def test_the_state_of_a_task_has_a_name():
    trace = traces.Trace()
    for time, state in enumerate([0, 1, 2, 0x100]):
        trace.switch(time, 0, (7, "a"), (8, "b"), state=state)
    trace.write()
    assert rows("SELECT prev_state_name FROM sched_switch") == [["R"], ["S"], ["D"], ["R+"]]


def test_a_field_keeps_its_name_from_a_derived_column():
    printed = '"%s", __print_symbolic(REC->op, { 1, "read" })'
    trace = traces.Trace().define("t/clash", "int op; int op_name", printed)
    trace.add(1, 0, 7, "clash", op=1, op_name=5).write()
    wanted = dict(op=1, op_name=5, op_name_2="read")
    assert query("SELECT op, op_name, op_name_2 FROM clash") == [wanted]
    assert exported("--all-columns")[0]["fields"] == wanted
    assert python(f"[event[name] for event in trace for name in {list(wanted)}]") == [1, 5, "read"]


def test_raw_data_is_bytes_everywhere():
    trace = traces.Trace().define("ftrace/raw_data", "unsigned int id; char buf[]")
    trace.add(1, 0, 7, "raw_data", id=1, buf=b"a\0b\n").write()
    assert rows("SELECT hex(buf) FROM raw_data") == [["6100620A"]]
    assert exported()[0]["fields"]["buf"] == [97, 0, 98, 10]
    assert python("[list(event['buf']) for event in trace]") == [[97, 0, 98, 10]]


def test_an_event_has_one_stack_in_either_order():
    trace = traces.Trace()
    for number, order in enumerate(["ku", "uk", "u", "k", "", "lost"]):
        time = 10 * number
        trace.add(time, 0, 7, "sys_exit", id=number)
        if order == "lost":
            trace.lost(0, 3).stack(time, 0, 7, "of_a_lost_event")
        for part in order:
            if part == "k":
                trace.stack(time, 0, 7, f"f{number}", "entry")
            elif part == "u":
                trace.add(time, 0, 7, "user_stack", caller=[0x400 + number, 0x500])
        trace.add(time + 5, 0, 7, "kfree").add(time + 5, 0, 7, "user_stack", caller=[0x999])
    trace.write()
    wanted = ["f0\nentry\n0x400\n0x500", "f1\nentry\n0x401\n0x500", "0x402\n0x500", "f3\nentry"]
    wanted = [[stack] for stack in [*wanted, None, None]]
    assert rows("SELECT stack FROM sys_exit") == wanted
    assert rows("SELECT stack FROM events WHERE name = 'sys_exit'") == wanted
    assert python("trace.query('SELECT stack FROM sys_exit')") == wanted
    both = ["sys_exit", "user_stack", "kernel_stack"]
    assert [event["event"] for event in exported("-F", "sys_exit: id == 1")] == both
    assert python("[event.name for event in trace.events(filter='sys_exit: id == 1')]") == both


def test_a_deep_stack_is_whole():
    functions = [f"f{i}" for i in range(1000)]
    traces.Trace(page_size=16384).add(1, 0, 7, "sys_exit").stack(1, 0, 7, *functions).write()
    assert rows("SELECT stack FROM sys_exit") == [["\n".join(functions)]]
    fields = exported()[1]["fields"]
    assert fields["caller_symbol"] == functions and len(fields["caller"]) == 1000
    assert python("list(trace)[1]['caller_symbol']") == " ".join(functions)
