#include "base/buffer.h"
#include "base/limits.h"
#include "net/api_pages.h"

// A longer line is passed on in pieces. No object comes near it.
#define LINE_LIMIT (64 * MEBIBYTE)

typedef struct Stream {
    ApiStream stream;
    ApiJob *job;
    Buffer partial;
} Stream;

void api_split_lines(Buffer *partial, Text chunk, void (*line)(Text line, void *context), void *context) {
    Text piece;
    while (text_cut(chunk, TEXT("\n"), &piece, &chunk)) {
        if (partial->length) {
            buffer_add(partial, piece);
            piece = buffer_text(partial);
            partial->length = 0;
        }
        line(piece, context);
    }
    buffer_add(partial, piece);
    if (partial->length > LINE_LIMIT) {
        line(buffer_text(partial), context);
        partial->length = 0;
    }
}

static void on_chunk(Text chunk, void *context) {
    Stream *stream = context;
    api_split_lines(&stream->partial, chunk, stream->stream.line, stream->stream.context);
}

static void on_end(const ApiResponse *response, void *context) {
    Stream *stream = context;
    stream->job = NULL;
    if (stream->partial.length) {
        stream->stream.line(buffer_text(&stream->partial), stream->stream.context);
    }
    if (stream->stream.done) {
        stream->stream.done(response, stream->stream.context);
    }
}

static void stop(void *resource) {
    Stream *stream = resource;
    if (stream->job) {
        api_queue_cancel(stream->job);
    }
}

void api_stream(Api *api, Arena *owner, const ApiStream *stream) {
    Stream *own = ARENA_NEW(owner, Stream);
    *own = (Stream){.stream = *stream, .partial.arena = owner};
    ApiRequest request = {.path = stream->path, .done = on_end, .context = own};
    own->job = api_queue_add(api, &request, (ApiManner){.receive = on_chunk});
    arena_defer(owner, stop, own);
}
