/* A panic aborts, so nothing reads the unwind tables, and the standard library comes with them. */
SECTIONS {
    /DISCARD/ : { *(.eh_frame) *(.gcc_except_table .gcc_except_table.*) }
}
INSERT AFTER .text;
