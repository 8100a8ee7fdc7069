check_LTLIBRARIES += tests/scale/spread.la
tests_scale_spread_la_SOURCES = tests/bench/jobs/spread.c
tests_scale_spread_la_LDFLAGS = $(JOB_LDFLAGS) -rpath /nowhere

check_PROGRAMS += tests/scale/wide_test
tests_scale_wide_test_LDADD = $(WITH_SUPPORT)
EXTRA_tests_scale_wide_test_DEPENDENCIES = tests/scale/spread.la
