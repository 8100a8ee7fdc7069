#include "module/module.h"
#include "kafka/kafka.h"

MODULE({"source", &kafka_source_kind}, {"sink", &kafka_sink_kind});
