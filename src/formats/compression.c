#include "formats/compression.h"

#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <limits.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

/* zlib takes 16 more window bits to mean gzip's header and checksum. */
enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, ROOM_BYTES = 64 << 10 };

static const struct {
    const char *name, *ending;
} kinds[] = {
    [COMPRESSION_NONE] = {"none", ""},
    [COMPRESSION_GZIP] = {"gzip", ".gz"},
    [COMPRESSION_ZSTD] = {"zstd", ".zst"},
};

int compression_find(const char *name, enum compression *compression, struct error *error)
{
    for (*compression = 0; *compression < COUNT_OF(kinds); ++*compression)
        if (name == NULL || strcmp(name, kinds[*compression].name) == 0)
            return 0;
    return error_set(error, ERROR_INVALID,
                     "the compression \"%s\" is none of \"gzip\", \"zstd\" and \"none\"", name);
}

const char *compression_ending(enum compression compression)
{
    return kinds[compression].ending;
}

int compression_of_path(const char *path, enum compression *compression, struct error *error)
{
    static const char *const others[] = {".bz2", ".xz", ".deflate", ".zip", ".lz4", ".tgz", ".7z"};
    const char *ending = strrchr(path, '.');

    *compression = COMPRESSION_NONE;
    for (size_t i = COMPRESSION_GZIP; ending != NULL && i < COUNT_OF(kinds); i++)
        if (strcasecmp(ending, kinds[i].ending) == 0 || strcasecmp(ending + 1, kinds[i].name) == 0)
            *compression = i;
    for (size_t i = 0; ending != NULL && i < COUNT_OF(others); i++) {
        if (strcasecmp(ending, others[i]) == 0) {
            error_set(error, ERROR_INVALID, "\"%s\" is compressed, but not with gzip or zstd",
                      path);
            return error_hint(error, "Unpack it first.");
        }
    }
    return 0;
}

/* ---- Packing, which fails only for want of memory ---- */

/* ISA-L packs several times as fast as zlib does at any level, and about as tightly as at its
 * lowest. */
struct gzip_packer {
    struct isal_zstream stream;
    _Alignas(max_align_t) uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
};

struct packer {
    ZSTD_CCtx *zstd; /* or else */
    struct gzip_packer *gzip;
};

static struct gzip_packer *gzip_packer_new(void)
{
    struct gzip_packer *gzip = NEW(struct gzip_packer);

    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.level = 2;
    gzip->stream.level_buf = gzip->tables;
    gzip->stream.level_buf_size = sizeof gzip->tables;
    return gzip;
}

struct packer *packer_new(enum compression compression)
{
    struct packer *packer = compression != COMPRESSION_NONE ? NEW(struct packer) : NULL;

    if (compression == COMPRESSION_GZIP)
        packer->gzip = gzip_packer_new();
    if (compression == COMPRESSION_ZSTD) {
        packer->zstd = ZSTD_createCCtx();
        if (packer->zstd == NULL)
            memory_exhausted();
        ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    }
    return packer;
}

void packer_free(struct packer *packer)
{
    if (packer == NULL)
        return;
    ZSTD_freeCCtx(packer->zstd);
    free(packer->gzip);
    free(packer);
}

/* It only reads its input, and keeps a copy of what it still needs. */
static void pack_gzip(struct isal_zstream *stream, skink_bytes bytes, bool last, struct buffer *out)
{
    CHECK(bytes.len <= UINT32_MAX);
    stream->next_in = (uint8_t *)(bytes.len > 0 ? bytes.ptr : (const uint8_t *)"");
    stream->avail_in = (uint32_t)bytes.len;
    stream->end_of_stream = last;
    do {
        stream->next_out = buffer_reserve(out, ROOM_BYTES);
        stream->avail_out = ROOM_BYTES;
        CHECK(isal_deflate(stream) == COMP_OK);
        out->size += ROOM_BYTES - stream->avail_out;
    } while (stream->avail_in > 0 || (last && stream->internal_state.state != ZSTATE_END));
}

static void pack_zstd(ZSTD_CCtx *context, skink_bytes bytes, bool last, struct buffer *out)
{
    ZSTD_inBuffer input = {bytes.ptr, bytes.len, 0};
    size_t unflushed;

    do {
        ZSTD_outBuffer room = {buffer_reserve(out, ROOM_BYTES), ROOM_BYTES, 0};

        unflushed =
            ZSTD_compressStream2(context, &room, &input, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(unflushed))
            memory_exhausted();
        out->size += room.pos;
    } while (input.pos < input.size || (last && unflushed > 0));
}

void packer_pack(struct packer *packer, skink_bytes bytes, bool last, struct buffer *out)
{
    if (packer->zstd != NULL)
        pack_zstd(packer->zstd, bytes, last, out);
    else
        pack_gzip(&packer->gzip->stream, bytes, last, out);
}

/* ---- Unpacking ---- */

struct unpacker {
    ZSTD_DCtx *zstd; /* or else */
    z_stream gzip;
    bool in_stream;
};

struct unpacker *unpacker_new(enum compression compression)
{
    struct unpacker *unpacker = compression != COMPRESSION_NONE ? NEW(struct unpacker) : NULL;

    if (compression == COMPRESSION_GZIP && inflateInit2(&unpacker->gzip, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
    if (compression == COMPRESSION_ZSTD && (unpacker->zstd = ZSTD_createDCtx()) == NULL)
        memory_exhausted();
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker != NULL && unpacker->zstd != NULL)
        ZSTD_freeDCtx(unpacker->zstd);
    else if (unpacker != NULL)
        inflateEnd(&unpacker->gzip);
    free(unpacker);
}

/* Each of these two goes up to the end of a stream at most, and returns NULL or what is wrong. */

static const char *step_gzip(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *room)
{
    z_stream *stream = &unpacker->gzip;
    int status;

    stream->next_in = (const uint8_t *)input->src + input->pos;
    stream->avail_in = (uInt)(input->size - input->pos);
    stream->next_out = (uint8_t *)room->dst + room->pos;
    stream->avail_out = (uInt)(room->size - room->pos);
    status = inflate(stream, Z_NO_FLUSH);
    input->pos = input->size - stream->avail_in;
    room->pos = room->size - stream->avail_out;
    unpacker->in_stream = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(stream);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return NULL;
    return stream->msg != NULL ? stream->msg : zError(status);
}

static const char *step_zstd(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *room)
{
    size_t status = ZSTD_decompressStream(unpacker->zstd, room, input);

    unpacker->in_stream = status != 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

int unpacker_unpack(struct unpacker *unpacker, skink_bytes *input, size_t most, struct buffer *out,
                    struct error *error)
{
    ZSTD_inBuffer from = {input->len > 0 ? input->ptr : (const uint8_t *)"", input->len, 0};
    ZSTD_outBuffer room = {buffer_reserve(out, most), most, 0};

    CHECK(input->len <= UINT_MAX && most <= UINT_MAX);

    /* With no input left, a stream may still have output that there was no room for. */
    for (bool more = from.size > 0 || unpacker->in_stream; more;
         more = from.pos < from.size && room.pos < room.size) {
        const char *wrong = unpacker->zstd != NULL ? step_zstd(unpacker, &from, &room)
                                                   : step_gzip(unpacker, &from, &room);

        if (wrong != NULL)
            return error_set(error, ERROR_INVALID, "it cannot be unpacked as %s: %s",
                             unpacker->zstd != NULL ? "zstd" : "gzip", wrong);
    }
    *input = (skink_bytes){(const uint8_t *)from.src + from.pos, from.size - from.pos};
    out->size += room.pos;
    return 0;
}

bool unpacker_is_between_streams(const struct unpacker *unpacker)
{
    return !unpacker->in_stream;
}
