"""Programs to put probes on, and stand-ins for the kernel's debug files."""

import functools
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD

APP = r"""
#define _SDT_HAS_SEMAPHORES 1
#include <stdlib.h>
#include <setjmp.h>
#include <sys/sdt.h>
#include <unistd.h>
#define KEPT __attribute__((noipa))
unsigned short shop_sale_semaphore __attribute__((section(".probes")));
long stock = 77;
struct request { int id; long size; char name[8]; };
static jmp_buf out;
namespace db { struct Table { int rows; KEPT int get(int key, const char *column); }; }
int db::Table::get(int key, const char *column) { return rows + key + *column; }
extern "C" {
KEPT int parse_head(int n) { return n + 1; }
KEPT int parse_body(int n) { return n + 2; }
KEPT long many(int a, double x, int b, int c, int d, int e, int f, short g, long h)
{ return a + b + c + d + e + f + g + h + (long)x; }
KEPT long serve(struct request *req, int count)
{
    long total = req->size * count;
    stock += parse_head(total); // the line
    return total + req->id;
}
KEPT int nest(int depth) { usleep(2000); return depth ? parse_body(nest(depth - 1)) : 0; }
KEPT void leave(int jump) { if (jump) longjmp(out, 1); }
}
int main(int argc, char **)
{
    struct request req = { 7, 100, "first" };
    db::Table table = { 3 };
    void *volatile block = malloc(12345);
    free(block);
    if (shop_sale_semaphore)
        STAP_PROBE4(shop, sale, -argc, "pear", stock, 9);
    table.get(-42, "price");
    many(1, 0.5, 2, 3, 4, 5, 6, -7, 1L << 40);
    serve(&req, 5);
    nest(2);
    if (!setjmp(out))
        leave(1);
    leave(0);
}
"""
LINE = APP[: APP.index("// the line")].count("\n") + 1
KERNEL = {
    "init/main.c": "void start_kernel(void) {}",
    "fs/read_write.c": "void vfs_read(void) {}\nvoid vfs_write(void) {}",
    "fs/open.c": 'void vfs_open(void) {}\n#include "sync.c"',
    "arch/fs/other.c": "void vfs_statx(void) {}",
}
OTHERS = {
    "app.cc": APP,
    "fs/sync.c": "void vfs_fsync(void) {}",
    "fs/ext4/file.c": "void ext4_file_open(void) {}\nvoid ext4_llseek(void) {}",
}


@functools.cache
def build(folder, compiler="{}"):
    (folder / "fs/ext4").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as source:
        for name, text in {**KERNEL, **OTHERS}.items():
            Path(source, name).parent.mkdir(parents=True, exist_ok=True)
            Path(source, name).write_text(text + "\n")
        kernel = f"gcc -g -nostdlib -static -e start_kernel {' '.join(KERNEL)}"
        commands = {
            "app-O0": "g++ -g -O0 -no-pie app.cc",
            # With anchors, an arm64 USDT note names `stock` by a label that the file does not keep.
            "app-O2": "g++ -g -O2 -fno-section-anchors -pie -fPIE app.cc",
            "vmlinux": f"{kernel} -Wl,--build-id=none",
            "other-vmlinux": f"{kernel} -Wl,--build-id",
            "fs/ext4/ext4.ko": "gcc -g -c -ffunction-sections fs/ext4/file.c",
        }
        for name, command in commands.items():
            driver, *words = command.split()
            words[:0] = compiler.format(driver).split()
            subprocess.run([*words, "-o", folder / name], cwd=source, check=True)
    return folder


class ForGuest:
    """For a guest's `programs`: it is built only when a guest is about to need it."""

    path = BUILD / "tests/probed"

    def __call__(self, platform):
        build(platform.program(str(self.path))[0], platform.compiler)
        return self.path
