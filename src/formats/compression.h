/* gzip and zstd, a piece at a time. */
#ifndef SKINK_FORMATS_COMPRESSION_H
#define SKINK_FORMATS_COMPRESSION_H

#include "base/buffer.h"

/* These values are stored. */
enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

/* Takes "gzip", "zstd" or "none". NULL is none too. */
int compression_find(const char *name, enum compression *compression, struct error *error);

/* ".gz", ".zst" or "". */
const char *compression_ending(enum compression compression);

/* By the ending of the name. One that stands for another kind of compression is an error. */
int compression_of_path(const char *path, enum compression *compression, struct error *error);

/* NULL for COMPRESSION_NONE, and NULL may be freed. */
struct packer *packer_new(enum compression compression);
void packer_free(struct packer *packer);

/* Takes all of the bytes, and appends what it has ready. After the last ones, that is the rest. */
void packer_pack(struct packer *packer, skink_bytes bytes, bool last, struct buffer *out);

struct unpacker *unpacker_new(enum compression compression);
void unpacker_free(struct unpacker *unpacker);

/*
 * Appends up to `most` bytes, and takes what it has used off the input. If it gives fewer, it has
 * used all. Streams may follow each other, as when files were joined. Damage is ERROR_INVALID.
 */
int unpacker_unpack(struct unpacker *unpacker, skink_bytes *input, size_t most, struct buffer *out,
                    struct error *error);

/* Whether the input may end here. */
bool unpacker_is_between_streams(const struct unpacker *unpacker);

#endif
