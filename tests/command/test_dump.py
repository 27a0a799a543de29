import harness
import pytest
import traces
from harness import debian, ours

SCRIPT = r"""
task 5 five
printk 0x10 "hi\n"
event a/one "int x"
event b/two "int y"
option 1 0x1234
option 2 "CPU: 0\nentries: 0\n"
option 5 "Linux x"
option 6 "a,b/c,d"
option 7 -12
option 9 3.1.6
option 10 "1 2 foo\n"
option-bytes 11 u64:0xabc
option-bytes 12 u64:0xabc,u32:1,u32:1,u32:2,u64:10,u64:20,u64:-3,u64:4,u64:1,u64:1,u64:0,u64:2
option-bytes 13 str:vm,u64:0xdef,u32:2,u32:0,u32:100,u32:1,u32:101
option-bytes 14 u32:3,u32:2,u64:77
option 99 foo
cpus 2
1.0 0 5 one x=1
1.0 0 5 two
1.0 0 5 function ip=@f
instance inst
1.0 1 5 one x=1
"""
FLAGS = """--summary --head-page --head-event --ftrace-events --systems --events --kallsyms --printk
--cmd-lines --options --flyrecord --clock --strings --sections --all -v""".split()


def same_as_debian(*args):
    wanted = debian("dump", *args).stdout.replace("Unknown section id 16384: time index", "")
    assert ours("dump", *args).stdout == wanted, args


@pytest.mark.parametrize("stored", ["v6", "v7-none", "v7-zstd"])
def test_every_flag_shows_what_debians_does(stored):
    traces.generate(SCRIPT, **traces.FORMATS[stored])
    for flags in [[], ["--summary", "--systems", "-v"], *([flag] for flag in FLAGS)]:
        same_as_debian(*flags)


@pytest.mark.parametrize(
    "name", ["igt-x86_64-3x-i915", "nfsd-5.10-32cpu-empty-version", "v7zstd-6.6-arm64-idle-ipi"]
)
def test_real_files_too(name):
    same_as_debian("--all", "-i", harness.corpus(f"dat/{name}.dat"))


def test_a_big_endian_file_has_the_same_options():
    traces.generate(SCRIPT, "little.dat", version=6, compression="none")
    traces.generate(SCRIPT, "big.dat", version=6, compression="none", big_endian=True)
    assert (
        ours("dump", "--options", "big.dat").stdout
        == ours("dump", "--options", "little.dat").stdout
    )
    assert "1\t[Big endian]" in ours("dump", "big.dat").stdout


@pytest.mark.parametrize("stored", traces.FORMATS)
def test_a_latency_file_is_valid(stored):
    traces.Trace().latency("# tracer: irqsoff\n").write(**traces.FORMATS[stored])
    text = ours("dump", "--summary", "-v").stdout
    assert "atency" in text and text.endswith("File trace.dat is a valid trace-cmd file\n")


def test_a_short_option_is_damage():
    traces.Trace().option(13, b"vm\0\1").write()
    assert "option 13" in ours("dump", "--options", status=3).stderr


def test_text_from_the_file_is_escaped():
    traces.Trace().task(5, "\033[2J").option(5, "\033]0;x\a").instance("\033c").cpus(1).write()
    text = ours("dump", "--all").stdout
    assert "\033" not in text and "5 \\x1b[2J" in text


def test_a_full_disk_is_a_failure():
    traces.generate(SCRIPT)
    with open("/dev/full", "w") as full:
        assert "No space left" in ours("dump", stdout=full, status=1).stderr


def test_only_one_input_is_taken():
    assert "only one input" in ours("dump", "-i", "one.dat", "other.dat", status=2).stderr
