"""Each way to write a probe records the right values, and -l takes source files."""

import json
import re

import probed
import pytest
from ftrace import succeeded
from harness import debian, ours

SCRIPT = rf"""
    few_symbols; P={probed.ForGuest.path}
    for app in app-O0 app-O2; do
        PATH=$PATH:$P run $app trace-cmd record -o $app.dat \
            --uprobe 'libc:malloc $arg1:u64' -f 'arg1 == 12345' \
            --uprobe "$app:'db::Table::get' key column this->rows" \
            --uprobe "$app:parse_* \$arg1" \
            --uprobe "$app:many b g h seventh=\$arg7" \
            --uprobe "$app:app.cc:{probed.LINE} total req->id req->name" \
            --usdt "$app:shop:sale" --usdt "p:fruit $app:shop:sale name=\$arg2:string" \
            --uprobe "$app:nest%span depth \$retval" --uprobe "$app:leave%span" \
            --uprobe $app:serve --uprobe "r $app:serve" \
            --kprobe 'do_nanosleep%span' -F $P/$app
    done
    cat $T/uprobe_events $T/kprobe_events >left
    mkdir /tmp/box; export P
    unshare -m sh -c 'mount -t tmpfs box /tmp/box; cp $P/app-O2 /tmp/box/app; exec sleep 60' &
    box=/proc/$!/root/tmp/box/app; await "cmp -s $box $P/app-O2"
    run box trace-cmd record -o box.dat --uprobe "$box:'db::Table::get(int, char const*)' key" $box
    kill $!; rmdir /tmp/box
    run typo trace-cmd record --uprobe $P/app-O2:parse_hed true
    run variable trace-cmd record --uprobe "$P/app-O2:serve cuont" true
    run line trace-cmd record --uprobe $P/app-O2:app.cc:2 true

    modules=/lib/modules/$(uname -r); mkdir -p $modules
    echo 'kernel/fs/ext4/ext4.ko.xz: kernel/fs/jbd2/jbd2.ko.xz' >$modules/modules.dep
    run absent trace-cmd record -p function -l 'file:fs/ext4/*' true
    run other trace-cmd record -p function -l 'file:fs/*' --vmlinux $P/other-vmlinux true
    run files trace-cmd record -l 'file:fs/*' -l '!file:fs/open.c' -e sys_enter_sync \
        --vmlinux $P/vmlinux cp $T/set_ftrace_filter files
    mkdir -p /usr/lib/debug$modules/kernel; cp -r $P/fs /usr/lib/debug$modules/kernel
    cp $P/vmlinux /usr/lib/debug$modules
    run package trace-cmd record -l 'file:fs/ext4/*' -e sys_enter_sync \
        cp $T/set_ftrace_filter package
    rm -r /usr/lib/debug$modules $modules/modules.dep
"""
pytestmark = pytest.mark.guest(
    SCRIPT, programs=[probed.ForGuest()], modules=["crc32c_generic", "ext4"], timeout=90
)
builds = pytest.mark.parametrize("app", ["app-O0", "app-O2"])


@builds
def test_arguments(guest, app):
    succeeded(guest, app)
    text = ours("report", guest.path(f"{app}.dat")).stdout
    rows = re.findall(r": (\w+): +\([^)]*\) ?(.*)", re.sub(r" probe_sp=\w+", "", text))

    def values(event):
        return [fields.strip() for name, fields in rows if name == event]

    assert values("malloc") == ["arg1=12345"]
    assert values("db__Table__get") == ['key=-42 column="price" this_rows=3']
    assert values("parse_head") == ["arg1=500"]
    assert values("parse_body") == ["arg1=0", "arg1=2"]
    assert values("many") == [f"b=2 g=-7 h={1 << 40} seventh=-7"]
    assert values(f"app_cc_{probed.LINE}") == ['total=500 req_id=7 req_name="first"']
    (sale,) = values("shop_sale")
    assert re.fullmatch(r"arg1=-1 arg2=\d+ arg3=77 arg4=9", sale)
    assert values("fruit") == ['name="pear"']
    assert values("nest") == ["depth=2", "depth=1", "depth=0"]
    assert values("nest_return") == ["retval=0", "retval=2", "retval=4"]
    assert 'column="price"' in debian("report", guest.path(f"{app}.dat")).stdout
    assert guest.text("left") == ""


@builds
def test_entry_and_return_make_spans(guest, app):
    path = guest.path(f"{app}.dat")
    sql = "select name, depth, duration from spans where kind = 'function' order by ts"
    spans = json.loads(ours("query", "-i", path, "--format", "json", sql).stdout)
    pair = ["nest", "do_nanosleep"]
    nested = [(name, depth + i) for depth in range(3) for i, name in enumerate(pair)]
    assert [(s["name"], s["depth"]) for s in spans] == [("serve", 0), *nested, ("leave", 0)]
    assert spans[1]["duration"] >= 6_000_000
    assert "nest" in ours("latency", "function", path).stdout
    assert "nest;nest;do_nanosleep " in ours("flamegraph", "--folded", path).stdout


def test_one_overload_in_another_mount_namespace(guest):
    succeeded(guest, "box")
    assert "key=-42" in ours("report", guest.path("box.dat")).stdout


@pytest.mark.parametrize(
    "name, status, words",
    [
        ("typo", 2, "did you mean 'parse_head'"),
        ("variable", 2, "there are: req count"),
        ("line", 2, "the nearest line with code is"),
        ("absent", 1, "install linux-image-6"),
        ("other", 2, "is not of the running kernel"),
    ],
)
def test_refusals(guest, name, status, words):
    result = guest.result(name)
    assert result.returncode == status and words in result.stderr, result.stderr


def test_functions_by_source_file(guest):
    ext4 = {"ext4_file_open [ext4]", "ext4_llseek [ext4]"}
    succeeded(guest, "files")
    succeeded(guest, "package")
    assert set(guest.text("files").splitlines()) == {"vfs_read", "vfs_write", "vfs_fsync", *ext4}
    assert set(guest.text("package").splitlines()) == ext4
