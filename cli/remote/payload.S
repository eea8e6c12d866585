/* What the command sends to a remote host first: the script, as a C string, and the agent that remote.mk builds. A command
 * for another processor finds the agent by its section. */
    .section .rodata
    .globl remote_script, remote_agent, remote_agent_end
    .hidden remote_script, remote_agent, remote_agent_end
remote_script:
    .incbin "cli/remote/bootstrap.sh"
    .byte 0

    .section .libprof.build, "a"
    .ascii LIBPROF_VERSION, " ", REMOTE_ARCHITECTURE

    .section .libprof.agent, "a"
    .balign 8
remote_agent:
    .incbin REMOTE_AGENT
remote_agent_end:

    .section .note.GNU-stack, "", %progbits
