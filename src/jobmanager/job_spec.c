#include "jobmanager/job_spec.h"

#include <stdio.h>

struct hashed_bytes *hashed_bytes_new(skink_bytes bytes)
{
    struct hashed_bytes *hashed = NEW(struct hashed_bytes);

    buffer_append(&hashed->bytes, bytes.ptr, bytes.len);
    return hashed_bytes_share(hashed);
}

struct hashed_bytes *hashed_bytes_share(struct hashed_bytes *hashed)
{
    hashed->references++;
    return hashed;
}

void hashed_bytes_release(struct hashed_bytes *hashed)
{
    if (--hashed->references > 0)
        return;
    buffer_free(&hashed->bytes);
    free(hashed);
}

void hashed_bytes_digest(struct hashed_bytes *hashed)
{
    CHECK(SHA256(hashed->bytes.data, hashed->bytes.size, hashed->sha256) != NULL);
    for (size_t i = 0; i < sizeof hashed->sha256; i++)
        snprintf(&hashed->hex[2 * i], 3, "%02x", hashed->sha256[i]);
}

struct job_spec *job_spec_new_taking(struct hashed_bytes *program,
                                     struct hashed_bytes *sealed_graph)
{
    struct job_spec *spec = NEW(struct job_spec);

    *spec = (struct job_spec){.program = program, .sealed_graph = sealed_graph};
    return job_spec_share(spec);
}

struct job_spec *job_spec_share(struct job_spec *spec)
{
    spec->references++;
    return spec;
}

void job_spec_release(struct job_spec *spec)
{
    if (spec == NULL || --spec->references > 0)
        return;
    hashed_bytes_release(spec->program);
    hashed_bytes_release(spec->sealed_graph);
    free(spec->graph);
    arena_free(&spec->arena);
    if (spec->submitted == NULL)
        config_free(spec->config);
    job_spec_release(spec->submitted);
    free(spec);
}

int job_spec_open(struct job_spec *spec, struct error *error)
{
    spec->graph = job_graph_open(buffer_bytes(&spec->sealed_graph->bytes), error);
    if (spec->graph == NULL)
        return -1;
    return topology_build(spec->graph, &spec->arena, &spec->topology, error);
}

int job_spec_configure(struct job_spec *spec, const struct config *cluster, struct error *error)
{
    spec->config = config_clone(cluster);
    return graph_settings_apply(spec->graph->settings, spec->config, error);
}
