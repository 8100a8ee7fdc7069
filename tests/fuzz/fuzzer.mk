# The fuzzer, for `run`. It is made of the targets and of no more of Skink than they reach.
CC = clang
CPPFLAGS = -std=c11 -D_GNU_SOURCE -I. -Isrc -Isrc/include -I$(folder) \
	-DSKINK_STRICT -DSKINK_BINDIR='""' -DSKINK_CONFDIR='""'
LDLIBS = $(shell pkg-config --libs libevent libevent_pthreads openssl yaml-0.1 jansson libxxhash \
	libprotobuf-c) -lm

targets = $(filter-out %_test.c,$(wildcard tests/fuzz/*.c))
parsers = $(wildcard $(patsubst %,src/%/*.c,base config formats net record state)) ha/layout.c \
	src/fs/fs.c src/fs/local.c src/fs/paths.c src/graph/job_graph.c src/jobmanager/topology.c \
	src/rest/head.c src/rest/multipart.c src/rest/pass.c src/rest/protocol.c src/task/parcel.c \
	src/taskmanager/rpc.c src/yarn/tokens.c src/yarn/wire.c $(messages)
messages = $(folder)/src/yarn/wire.pb-c.c
objects = $(patsubst %.c,$(folder)/%.o,$(targets) $(parsers))

$(folder)/fuzzer: $(targets:%.c=$(folder)/%.o) $(folder)/parsers.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(folder)/parsers.a: $(parsers:%.c=$(folder)/%.o)
	$(RM) $@ && $(AR) qcs $@ $^

$(messages): src/yarn/wire.proto
	mkdir -p $(folder) && protoc-c --c_out=$(folder) $<

$(folder)/%.o: %.c | $(messages)
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

-include $(objects:.o=.d)
