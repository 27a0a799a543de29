"""Small perf.data files with known contents, in either mode and byte order."""

import struct
import subprocess

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << n for n in range(11))
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | ID | CPU | PERIOD | RAW
KERNEL, USER = 2**64 - 128, 2**64 - 512
TRACEPOINT, HARDWARE, SOFTWARE = 2, 0, 1

PING = 300
PING_FORMAT = f"""name: ping
ID: {PING}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int value;\toffset:8;\tsize:4;\tsigned:1;

print fmt: "value is %d", REC->value
"""


class PerfData:
    """Two events: the tracepoint test/ping with the sample id 1, and a counter with the id 2."""

    def __init__(self, big_endian=False, long_size=8, fields=USUAL, clock=None):
        self.big_endian, self.long_size = big_endian, long_size
        self.fields, self.clock = fields, clock
        self.records = []

    def pack(self, layout, *values):
        return struct.pack((">" if self.big_endian else "<") + layout, *values)

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def chosen(self, parts):
        return b"".join(part for field, part in parts if self.fields & field)

    def sample(self, time, cpu, tid, value, chain=(), sample_id=1, pid=None, padding=0):
        raw = self.pack("HBBii", PING, 1, 0, pid or tid, value) + bytes(padding)
        parts = [
            (IDENTIFIER, self.pack("Q", sample_id)),
            (IP, self.pack("Q", 0x1234)),
            (TID, self.pack("II", tid, tid)),
            (TIME, self.pack("Q", time)),
            (ADDR, self.pack("Q", 0)),
            (ID, self.pack("Q", sample_id)),
            (STREAM_ID, self.pack("Q", 9)),
            (CPU, self.pack("II", cpu, 0)),
            (PERIOD, self.pack("Q", 1)),
            (READ, self.pack("QQQQQ", 2, 10, 1, 20, 2)),
            (CALLCHAIN, self.pack(f"Q{len(chain)}Q", len(chain), *chain)),
            (RAW, self.pack("I", len(raw)) + raw),
        ]
        self.records.append(self.record(9, self.chosen(parts)))
        return self

    def other(self, kind, body, time=0, cpu=0, misc=0):
        parts = [
            (TID, self.pack("II", 0, 0)),
            (TIME, self.pack("Q", time)),
            (ID, self.pack("Q", 1)),
            (STREAM_ID, self.pack("Q", 9)),
            (CPU, self.pack("II", cpu, 0)),
            (IDENTIFIER, self.pack("Q", 1)),
        ]
        self.records.append(self.record(kind, body + self.chosen(parts), misc))
        return self

    def name(self, time, tid, name):
        return self.other(3, self.pack("II16s", tid, tid, name.encode()), time)

    def fork(self, time, tid, parent):
        return self.other(7, self.pack("IIIIQ", tid, parent, tid, parent, time), time)

    def lost(self, time, cpu, count):
        return self.other(2, self.pack("QQ", 1, count), time, cpu)

    def compress(self, piece=50):
        """As `perf record -z`: one stream, cut anywhere."""
        data = b"".join(self.records)
        data = subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
        self.records = [self.record(81, data[i : i + piece]) for i in range(0, len(data), piece)]
        return self

    def attr(self, kind):
        flags = bytearray(8)
        for bit in [18] + [25] * (self.clock is not None):
            flags[bit // 8] |= 0x80 >> bit % 8 if self.big_endian else 1 << bit % 8
        group_with_ids = 8 | 4
        head = self.pack("IIQQQQ", kind, 96, PING, 1, self.fields, group_with_ids)
        return (head + flags).ljust(92, b"\0") + self.pack("i", self.clock or 0)

    def tracing_data(self):
        def block(size, text):
            return self.pack(size, len(text)) + text.encode()

        page = f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.big_endian, self.long_size, 4096)
        data += b"header_page\0" + block("Q", page) + b"header_event\0" + block("Q", "")
        data += self.pack("II", 0, 1) + b"test\0" + self.pack("I", 1) + block("Q", PING_FORMAT)
        data += block("I", "") + block("I", "") + block("Q", "77 saved\n")
        return data + bytes(-len(data) % 8)

    def features(self):
        strings = {3: "box", 4: "6.1.0-test", 6: "s390x"}
        found = {bit: self.pack("I16s", 16, text.encode()) for bit, text in strings.items()}
        return {**found, 7: self.pack("II", 4, 4)}

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def pipe(self):
        data = self.magic() + self.pack("Q", 16)
        for sample_id, kind in enumerate([TRACEPOINT, HARDWARE], 1):
            data += self.record(64, self.attr(kind) + self.pack("Q", sample_id))
        for bit, body in self.features().items():
            data += self.record(80, self.pack("Q", bit) + body)
        formats = self.tracing_data()
        data += self.record(66, self.pack("II", len(formats), 0)) + formats
        return data + b"".join(self.records)

    def file(self):
        ids_at, records = 104, b"".join(self.records)
        attrs = self.attr(TRACEPOINT) + self.pack("QQ", ids_at, 8)
        attrs += self.attr(HARDWARE) + self.pack("QQ", ids_at + 8, 8)
        attrs_at = ids_at + 16
        records_at = attrs_at + len(attrs)
        features = {1: self.tracing_data(), **self.features()}
        bits = self.pack("Q" if self.long_size == 8 else "I", sum(1 << bit for bit in features))
        sizes = 104, len(attrs) // 2, attrs_at, len(attrs), records_at, len(records), 0, 0
        data = self.magic() + self.pack("8Q", *sizes) + bits.ljust(32, b"\0")
        data += self.pack("QQ", 1, 2) + attrs + records
        place = len(data) + 16 * len(features)
        for body in features.values():
            data += self.pack("QQ", place, len(body))
            place += len(body)
        return data + b"".join(features.values())


class Profile(PerfData):
    """What `perf record -g` writes: CPU samples, by default of cpu-clock, and no formats."""

    IN_KERNEL, IN_USER, EXEC = 1, 2, 1 << 13

    def __init__(self, event=SOFTWARE, frequency=1000, chains=True, **options):
        super().__init__(fields=IP | TID | TIME | CPU | PERIOD | CALLCHAIN * chains, **options)
        self.event, self.frequency, self.build_ids = event, frequency, {}

    def hit(self, time, tid, kernel=(), user=(), period=10**6, pid=None, cpu=0):
        """Frames go from the innermost out."""
        body = self.pack("QIIQIIQ", [*kernel, *user][0], pid or tid, tid, time, cpu, 0, period)
        chain = [*[KERNEL][: len(kernel)], *kernel, *[USER][: len(user)], *user]
        if self.fields & CALLCHAIN:
            body += self.pack(f"Q{len(chain)}Q", len(chain), *chain)
        self.records.append(self.record(9, body, self.IN_KERNEL if kernel else self.IN_USER))
        return self

    def padded(self, text):
        return str(text).encode() + bytes(8 - len(str(text)) % 8)

    def map(self, time, pid, start, size, path, offset=0):
        body = self.pack("IIQQQ24xII", pid, pid, start, size, offset, 5, 2) + self.padded(path)
        return self.other(10, body, time, misc=self.IN_USER)

    def exec(self, time, pid, name):
        return self.other(3, self.pack("II", pid, pid) + self.padded(name), time, misc=self.EXEC)

    def file(self):
        flags = bytearray(8)
        for bit in [18] + [10] * bool(self.frequency):
            flags[bit // 8] |= 0x80 >> bit % 8 if self.big_endian else 1 << bit % 8
        head = self.pack("IIQQQQ", self.event, 96, 0, self.frequency or 1000, self.fields, 0)
        attrs, records = (head + flags).ljust(112, b"\0"), b"".join(self.records)
        ids = b"".join(
            self.record(0, self.pack("i24s", -1, build_id) + self.padded(path), self.IN_USER)
            for path, build_id in self.build_ids.items()
        )
        sizes = 104, 112, 104, 112, 216, len(records), 0, 0
        data = self.magic() + self.pack("9Q24x", *sizes, 1 << 2) + attrs + records
        return data + self.pack("QQ", len(data) + 16, len(ids)) + ids
