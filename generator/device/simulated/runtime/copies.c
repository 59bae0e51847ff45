/* cp.async. A copy is put off until it is waited for, so code that reads too early gets the old bytes. */
#include <stdlib.h>
#include <string.h>

#include "../instructions/memory.h"
#include "driver.h"

struct Copy {
  u8 *to;
  const u8 *from;
  u32 size, read, group;
};

/* It reads `read` bytes, and fills the rest of `size` with zeros. */
void ptx_copy_async(Thread *t, u64 to, u64 from, u32 size, u32 read, u32 line) {
  Copies *copies = copies_of(t);
  if (read > size) {
    ptx_trap(t, "the copy reads more than it writes", line);
  }
  if (from % size) {
    ptx_bad_access(t, GLOBAL, from, size, READ, line);
  }
  const u8 *source = read ? ptx_reach(t, GLOBAL, from + read - 1, 1, READ, line) - (read - 1) : NULL;
  if (copies->count == copies->room) {
    Copy *larger = realloc(copies->pending, (2 * copies->room + 8) * sizeof *larger);
    if (!larger) {
      fault(t, CUDA_ERROR_OUT_OF_MEMORY, line, "no memory for a copy");
    }
    copies->pending = larger;
    copies->room = 2 * copies->room + 8;
  }
  const Copy copy = {ptx_reach(t, SHARED, to, size, WRITE, line), source, size, read, copies->groups};
  copies->pending[copies->count++] = copy;
}

void ptx_commit_copies(Thread *t) {
  copies_of(t)->groups++;
}

void ptx_wait_copies(Thread *t, u32 groups_left) {
  Copies *copies = copies_of(t);
  u32 kept = 0;
  for (u32 i = 0; i < copies->count; i++) {
    const Copy copy = copies->pending[i];
    if (copies->groups - copy.group <= groups_left) {
      copies->pending[kept++] = copy;
      continue;
    }
    memset(copy.to, 0, copy.size);
    if (copy.read) {
      memcpy(copy.to, copy.from, copy.read);
    }
  }
  copies->count = kept;
}
