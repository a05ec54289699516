#include "net/api_answer.h"

#include "value/json.h"

#include <stdio.h>
#include <time.h>

#define QUOTED_BYTES 300
#define LONGEST_PAUSE SECONDS(60)

// The server reports these as its own faults, though they judge the request.
static const char *const verdicts[] = {
    "admission webhook",         "failed calling webhook", "conversion webhook",
    "ValidatingAdmissionPolicy", "failed to create typed", "failed to create manager",
    "request is too large",      "larger than max",        "failed to convert",
};

static const char *const passing_faults[] = {
    "etcdserver:",      "rpc error:", "context deadline exceeded", "connection refused", "connection reset",
    "is shutting down", "try again",  "database is locked",
};

static bool mentions(Text message, const char *const *phrases, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (text_contains(message, text_of(phrases[index]))) {
            return true;
        }
    }
    return false;
}

// Warning: 299 - "the text, with \" escaped"
static Texts read_warnings(Arena *arena, Text headers) {
    Texts warnings = {0};
    Text header;
    while (http_next_header(&headers, "Warning", &header)) {
        Buffer text = {.arena = arena};
        bool quoted = false;
        for (size_t index = 0; index < header.length; index++) {
            if (header.data[index] == '"') {
                quoted = !quoted;
            } else if (quoted) {
                index += header.data[index] == '\\' && index + 1 < header.length;
                buffer_add_byte(&text, header.data[index]);
            }
            // A proxy may join several headers into one.
            if (!quoted && text.length) {
                VECTOR_PUSH(arena, &warnings, buffer_text(&text));
                text = (Buffer){.arena = arena};
            }
        }
    }
    return warnings;
}

// Not the API server's own form: a gateway's page, or a redirect to a login.
static Text describe_foreign(Arena *arena, const ApiResponse *response) {
    Text line;
    Text rest;
    text_cut(text_trim(response->body), TEXT("\n"), &line, &rest);
    line = text_starts_with(line, TEXT("<")) ? (Text){0} : text_trim(text_slice(line, 0, QUOTED_BYTES));
    return text_format(arena, "HTTP status %d%s%.*s", response->status, line.length ? ": " : "",
                       TEXT_ARG(line));
}

ApiResponse api_answer_read(Arena *arena, const HttpResponse *answer) {
    if (answer->failure.length) {
        return (ApiResponse){.message = text_copy(arena, answer->failure)};
    }
    ApiResponse response = {
        .status = answer->status,
        .body = text_copy(arena, answer->body),
        .warnings = read_warnings(arena, answer->headers),
    };
    Error ignored;
    response.value = json_parse(arena, response.body, &ignored);
    if (!api_succeeded(&response)) {
        response.message = value_text_at(response.value, "message");
        response.message = response.message.length ? response.message : describe_foreign(arena, &response);
    }
    return response;
}

Prospect api_answer_prospect(const ApiResponse *response) {
    int status = response->status;
    if (!status) {
        return PROSPECT_PASSING;
    }
    if ((status != 429 && status < 500) || status == 501 ||
        mentions(response->message, verdicts, COUNT_OF(verdicts))) {
        return PROSPECT_FINAL;
    }
    if (status == 429) {
        const Value *causes = value_at(response->value, "details.causes");
        return value_find_item(causes, "reason", TEXT("DisruptionBudget")) ? PROSPECT_FINAL
                                                                           : PROSPECT_THROTTLED;
    }
    if (status != 500 || value_at(response->value, "details.retryAfterSeconds") ||
        mentions(response->message, passing_faults, COUNT_OF(passing_faults))) {
        return PROSPECT_PASSING;
    }
    return PROSPECT_DOUBTFUL;
}

static Milliseconds parse_date(Text text) {
    char string[64];
    (void)snprintf(string, sizeof string, "%.*s", TEXT_ARG(text));
    struct tm parts = {0};
    return strptime(string, "%a, %d %b %Y %H:%M:%S GMT", &parts) ? SECONDS(timegm(&parts)) : 0;
}

Milliseconds api_answer_date(const HttpResponse *answer) {
    return parse_date(http_header(answer, "Date"));
}

Milliseconds api_answer_pause(const HttpResponse *answer) {
    Text header = http_header(answer, "Retry-After");
    int64_t seconds = 0;
    if (!text_to_integer(header, &seconds)) {
        seconds = (parse_date(header) - clock_now()) / SECONDS(1);
    }
    if (seconds <= 0) {
        return 0;
    }
    return seconds < LONGEST_PAUSE / SECONDS(1) ? SECONDS(seconds) : LONGEST_PAUSE;
}
