/* Starts a Cortex-M7: turns its floating-point unit on, and goes to newlib's start-up code. */
    .syntax unified
    .thumb
    .section .vectors, "a"
    .word 0x20400000 /* the top of the stack */
    .word reset

    .text
    .thumb_func
reset:
    ldr r0, =0xE000ED88 /* the coprocessors' access control */
    ldr r1, =0x00F00000
    str r1, [r0]
    dsb
    isb
    b _start
