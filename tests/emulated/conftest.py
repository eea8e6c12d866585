from harness import IS_EMULATED

collect_ignore_glob = [] if IS_EMULATED else ["*"]
