// The values of `format` that Helm enforces. Any other accepts every string.
#include "source/helm/schema/internal.h"

#include "base/regex.h"
#include "base/semver.h"

#include <arpa/inet.h>

#define LABEL "[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
#define HOST LABEL "(\\." LABEL ")*\\.?"
#define DATE "\\d{4}-((0[1-9]|1[0-2])-(0[1-9]|[12]\\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"
#define HOURS_MINUTES "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOURS_MINUTES ":([0-5]\\d|60)(\\.\\d+)?([zZ]|[+-]" HOURS_MINUTES ")"
#define POINTER "(/([^~]|~[01])*)?"
#define URL_BYTES "([^\\x00-\\x1f\\x7f%?]|%[0-9a-fA-F]{2})*(\\?[^\\x00-\\x1f\\x7f]*)?"
#define WORD "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+"

static const struct {
    const char *names;
    const char *pattern;
} formats[] = {
    {"hostname", "^" HOST "$"},
    {"email", "^(" WORD "(\\." WORD ")*|\"[^\"\\\\]*\")@(" HOST "|\\[.+\\])$"},
    {"date", "^" DATE "$"},
    {"time", "^" TIME "$"},
    {"date-time", "^" DATE "[tT]" TIME "$"},
    {"duration", "^P(\\d+W|(\\d+[YMD])+(T(\\d+[HMS])+)?|T(\\d+[HMS])+)$"},
    {"uuid", "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"},
    {"json-pointer", "^" POINTER "$"},
    {"relative-json-pointer", "^(0|[1-9]\\d*)(#|" POINTER ")$"},
    {"uri iri", "^[a-zA-Z][a-zA-Z0-9+.-]*:" URL_BYTES "$"},
    {"uri-reference iri-reference uri-template", "^" URL_BYTES "$"},
};

bool format_accepts(Table *patterns, Text format, Text text) {
    SCRATCH(scratch);
    Error ignored;
    if (text_among(format, "ipv4 ipv6")) {
        struct in6_addr address;
        return inet_pton(text_is(format, "ipv4") ? AF_INET : AF_INET6, text_string(scratch, text),
                         &address) == 1;
    }
    if (text_is(format, "regex")) {
        return regex_compile(scratch, text, &ignored) != NULL;
    }
    if (text_is(format, "semver")) {
        return semver_parse_strict(text, &(Semver){0});
    }
    for (size_t index = 0; index < COUNT_OF(formats); index++) {
        if (text_among(format, formats[index].names)) {
            return regex_matches(regex_cached(patterns, text_of(formats[index].pattern), &ignored), text);
        }
    }
    return true;
}
