#include "net/grpc.h"

#include "base/buffer.h"
#include "net/http.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
    WIRE_NUMBER = 0,
    WIRE_EIGHT_BYTES = 1,
    WIRE_BYTES = 2,
    WIRE_FOUR_BYTES = 5,
    FRAME_HEAD = 5, // a flag for compression, and the length
};

static bool take_number(Text *rest, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; shift < 64 && rest->length; shift += 7) {
        unsigned char byte = (unsigned char)rest->data[0];
        *rest = text_from(*rest, 1);
        *number |= (uint64_t)(byte & 0x7FU) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

bool protobuf_next(Text *rest, uint64_t number, Text *content) {
    uint64_t tag = 0;
    while (take_number(rest, &tag)) {
        uint64_t wire = tag & 7U;
        uint64_t length = wire == WIRE_EIGHT_BYTES ? 8 : 4;
        if ((wire == WIRE_NUMBER || wire == WIRE_BYTES) && !take_number(rest, &length)) {
            return false;
        }
        length = wire == WIRE_NUMBER ? 0 : length;
        if (length > rest->length || (wire > WIRE_BYTES && wire != WIRE_FOUR_BYTES)) {
            return false;
        }
        *content = text_slice(*rest, 0, length);
        *rest = text_from(*rest, length);
        if (wire == WIRE_BYTES && tag >> 3U == number) {
            return true;
        }
    }
    return false;
}

Text protobuf_text(Text message, uint64_t number) {
    Text content;
    return protobuf_next(&message, number, &content) ? content : TEXT("");
}

static void add_number(Buffer *output, uint64_t number) {
    for (; number >= 0x80; number >>= 7U) {
        buffer_add_byte(output, (char)(number | 0x80U));
    }
    buffer_add_byte(output, (char)number);
}

Text protobuf_encode(Arena *arena, uint64_t number, Text content) {
    Buffer output = {.arena = arena};
    add_number(&output, (number << 3U) | WIRE_BYTES);
    add_number(&output, content.length);
    buffer_add(&output, content);
    return buffer_text(&output);
}

static Text frame(Arena *arena, Text message) {
    Buffer output = {.arena = arena};
    uint32_t length = htonl((uint32_t)message.length);
    buffer_add_byte(&output, 0);
    buffer_add(&output, (Text){(const char *)&length, sizeof(length)});
    buffer_add(&output, message);
    return buffer_text(&output);
}

static bool split_frames(Arena *arena, Text body, Texts *messages) {
    while (body.length >= FRAME_HEAD && body.data[0] == 0) {
        uint32_t length = 0;
        memcpy(&length, body.data + 1, sizeof(length));
        size_t end = FRAME_HEAD + (size_t)ntohl(length);
        if (end > body.length) {
            return false;
        }
        VECTOR_PUSH(arena, messages, text_slice(body, FRAME_HEAD, end));
        body = text_from(body, end);
    }
    return !body.length;
}

static bool is_address(Text address) {
    for (size_t index = 0; index < address.length; index++) {
        if (!isalnum((unsigned char)address.data[index]) &&
            !text_contains(TEXT(".-:[]"), text_slice(address, index, index + 1))) {
            return false;
        }
    }
    return text_contains(address, TEXT(":"));
}

bool grpc_call(Arena *arena, Text address, const char *method, Text request, Texts *answers, Error *error) {
    if (!is_address(address)) {
        return error_set(error, "\"%.*s\" is not a host and a port", TEXT_ARG(address));
    }
    // A connection of its own, since libcurl before 8.0 cannot use one of this kind twice.
    SCRATCH(connection);
    HttpRequest call = {.method = "POST",
                        .url = text_format(arena, "http://%.*s/%s", TEXT_ARG(address), method),
                        .body = frame(arena, request),
                        .timeout = SECONDS(120),
                        .plain_http2 = true};
    VECTOR_PUSH(arena, &call.headers, TEXT("Content-Type: application/grpc"));
    VECTOR_PUSH(arena, &call.headers, TEXT("TE: trailers"));
    HttpResponse response;
    if (!http_fetch(arena, http_new(connection), &call, &response, error)) {
        return false;
    }
    if (!text_is(http_header(&response, "grpc-status"), "0") ||
        !split_frames(arena, response.body, answers)) {
        Text message = text_or(http_header(&response, "grpc-message"), TEXT("its answer is not gRPC"));
        return error_set(error, "%.*s did not answer %s: %.*s", TEXT_ARG(address), method, TEXT_ARG(message));
    }
    return true;
}
