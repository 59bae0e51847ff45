// run: --global 1 i=3 start=1 o=[2]
// want: o = 21, 104
typedef struct N { global const struct N *next; constant char *name; int v; } N;
extern global const N second;
static global const N first = {&second, "ah", 10};
global const N second = {&first, "oh", 20};
kernel void k(int i, constant int *start, global int *o) {
  global const N *p = &first;
  while (i--) p = p->next;
  o[0] = p->v + *start, o[1] = p->name[*start];
}
