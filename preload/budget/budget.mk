HOOK_SOURCES += preload/budget/budget.c preload/budget/records.c
