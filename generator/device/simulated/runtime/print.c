/* vprintf. It takes only what CUDA documents, and reads its arguments as strictly as any instruction. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../instructions/float.h"
#include "../instructions/memory.h"
#include "driver.h"

enum { MOST_VALUES = 32 };

typedef struct {
  Thread *thread;
  u32 line;
  /* The generic address of the next argument. */
  u64 values;
} Call;

static const char *string_at(const Call *call, u64 address) {
  for (u64 at = address; *ptx_reach(call->thread, GENERIC, at, 1, READ, call->line); at++) {
  }
  return (const char *)ptx_reach(call->thread, GENERIC, address, 1, READ, call->line);
}

/* Each value is aligned to its size. */
static u64 next_value(Call *call, u32 size) {
  u64 value = 0;
  call->values += -call->values % size;
  memcpy(&value, ptx_reach(call->thread, GENERIC, call->values, size, READ, call->line), size);
  call->values += size;
  return value;
}

static bool print_value(FILE *output, const char *conversion, char letter, bool is_long, Call *call) {
  if (strchr("eEfgGaA", letter)) {
    return fprintf(output, conversion, ptx_double(next_value(call, 8))) >= 0;
  }
  if (letter == 's') {
    return fprintf(output, conversion, string_at(call, next_value(call, 8))) >= 0;
  }
  if (letter == 'p') {
    return fprintf(output, conversion, (void *)(uintptr_t)next_value(call, 8)) >= 0;
  }
  if (!strchr("cdiouxX", letter)) {
    return false;
  }
  if (is_long) {
    return fprintf(output, conversion, next_value(call, 8)) >= 0;
  }
  return fprintf(output, conversion, (u32)next_value(call, 4)) >= 0;
}

/* Gives the number of values, or -1. */
static s32 print(FILE *output, const char *format, Call *call) {
  s32 count = 0;
  while (*format) {
    if (format[0] != '%' || format[1] == '%') {
      fputc(*format, output);
      format += *format == '%' ? 2 : 1;
      continue;
    }
    const char *size = format + 1 + strspn(format + 1, "-+ #.0123456789");
    const char *letter = size + (*size == 'h' ? 1 : strspn(size, "l"));
    if (!*letter || ++count > MOST_VALUES) {
      return -1;
    }
    if (!print_value(output, strndupa(format, letter + 1 - format), *letter, *size == 'l', call)) {
      return -1;
    }
    format = letter + 1;
  }
  return count;
}

void ptx_vprintf(Thread *t, Parameter *p, u32 line) {
  /* Not on the stack, since a fault leaves the stream open. */
  static __thread char *text;
  static __thread size_t length;
  const Settings *settings = launch_of(t)->settings;
  Call call = {t, line, *(stored64 *)p[2].bytes};
  const char *format = string_at(&call, *(stored64 *)p[1].bytes);
  FILE *output = open_memstream(&text, &length);
  if (!output) {
    fault(t, CUDA_ERROR_OUT_OF_MEMORY, line, "no memory to print in");
  }
  const s32 count = print(output, format, &call);
  fclose(output);
  if (settings->print) {
    settings->print(settings->listener, text, length);
  } else {
    fwrite(text, 1, length, stdout);
    fflush(stdout);
  }
  free(text);
  if (p[0].bytes) {
    *(stored32 *)p[0].bytes = (u32)count;
  }
}
