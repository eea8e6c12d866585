// what: The first instruction is a branch of each kind, a landing pad followed by one, or a call.
// build: gcc -O2 $SRC/branch_in_prologue.c -o branch_in_prologue
// functions: t_*
// expect: t_if_zero=100 t_if_bit=100 t_if_equal=100 t_pad=100 t_thunk=100 t_call=100 t_call_register=100
// exit: 0
#include "../check.h"

TARGET long behind_thunk(long n) { return mix(n); }

long t_if_zero(long), t_if_bit(long), compare(long), t_pad(long), t_thunk(long), call(long), call_register(long);
#define FUNCTION(name, code) ".text\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name)
#define CHOICE " 1f\n mov x0, #11\n ret\n1: mov x0, #22\n ret"
// These callees keep their return address in x9, and return what their own callee saw of its.
#define KEEPING_LINK(name) "mov x9, x30\n adr x1, where_from\n b " #name
#define RETURN_PLACE(name) "\n adr x1, " #name "\n sub x0, x0, x1\n ret x9"
/* clang-format off */
__asm__(FUNCTION(t_if_zero, "cbz x0," CHOICE)
        FUNCTION(t_if_bit, "tbnz x0, #40," CHOICE)
        FUNCTION(t_if_equal, "b.eq" CHOICE)
        FUNCTION(compare, "cmp x0, #1\n b t_if_equal")
        FUNCTION(t_pad, "hint #34\n cbnz w0," CHOICE)
        FUNCTION(t_thunk, "b behind_thunk")
        FUNCTION(where_from, "mov x0, x30\n ret")
        FUNCTION(t_call, "bl where_from" RETURN_PLACE(t_call))
        FUNCTION(t_call_register, "blr x1" RETURN_PLACE(t_call_register))
        FUNCTION(call, KEEPING_LINK(t_call))
        FUNCTION(call_register, KEEPING_LINK(t_call_register)));
/* clang-format on */

int main(void)
{
    for (long n = 0; n < 100; n++) {
        long odd = n % 2;
        CHECK(t_if_zero(odd) == (odd ? 11 : 22));
        CHECK(t_if_bit(odd << 40) == (odd ? 22 : 11));
        CHECK(compare(odd) == (odd ? 22 : 11));
        CHECK(t_pad(odd) == (odd ? 22 : 11));
        CHECK(t_thunk(n) == mix(n));
        CHECK(call(n) == 4);
        CHECK(call_register(n) == 4);
    }
    return ok();
}
