# What the views need beyond the rest of the command. Included by the Makefile.

COMMAND_LIBRARIES += -l:libprotobuf-nanopb.a -lz
