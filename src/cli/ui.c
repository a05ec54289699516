#include "base/codec.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/why.h"
#include "kube/credential.h"
#include "net/server.h"
#include "report/page.h"
#include "rollout/board_watch.h"

// The cluster and the browser take turns, so this is the longest that the browser waits for its own.
#define TURN 15

// A cluster's watches end and resume all the time; after this long it is out of reach.
#define NOTABLE_OUTAGE SECONDS(3)

static const FlagGroup ui_flags = {
    .title = "Serving",
    .flags =
        (const Flag[]){{.name = "port", .argument = "N", .help = "on 127.0.0.1 (default: any that is free)"},
                       {0}},
};

typedef struct Site {
    const Inquest *inquest;
    Text namespace;
    Text origin; // the API server, or the file
    Text page;
    BoardWatch *watch; // NULL for a file
    BoardView saved;
} Site;

static BoardView view_of_file(const Inquest *inquest, Text namespace) {
    Arena *arena = inquest->arena;
    BoardQuery query = {.snapshot = inquest->bundle.snapshot,
                        .redactor = inquest->redactor,
                        .releases = inquest->bundle.releases,
                        .namespace = namespace,
                        .stuck_after = inquest->stuck_after,
                        .is_saved = true};
    Texts unread = cli_unread_kinds(inquest);
    return (BoardView){.subjects = board_of(arena, &query).subjects,
                       .unread = value_new_texts(arena, &unread)};
}

// Only the subject that is open has its detail, which may be thousands of objects.
static Value *board_value(Arena *arena, const Site *site, BoardView view, Text opened) {
    Value *subjects = value_new_list(arena);
    for (size_t index = 0; index < value_length(view.subjects); index++) {
        Value *subject = value_copy_shallow(arena, view.subjects->items[index]);
        if (!text_equal(value_text_at(subject, "id"), opened)) {
            value_remove(subject, TEXT("detail"));
        }
        value_push(arena, subjects, subject);
    }
    Value *board = value_new_map(arena);
    value_set_text(arena, board, "origin", site->origin);
    value_set_text(arena, board, "namespace", site->namespace);
    value_set(arena, board, "live", value_new_boolean(arena, site->watch != NULL));
    value_set(arena, board, "reading", value_new_boolean(arena, view.is_reading));
    value_set(arena, board, "unread", view.unread ? view.unread : value_new_list(arena));
    value_set_text(arena, board, "failure", view.failure);
    value_set(arena, board, "subjects", subjects);
    return board;
}

static ServerAnswer answer_json(Arena *arena, const Value *value) {
    return (ServerAnswer){200, "application/json", json_text(arena, value)};
}

// The page asks twice a second, and gets the board only where it differs from the one that it has.
static ServerAnswer answer_board(const Site *site, const ServerRequest *request) {
    Arena *arena = request->arena;
    Text opened = server_parameter(request, "open");
    Value *board =
        board_value(arena, site, site->watch ? board_watch_look(site->watch, opened) : site->saved, opened);
    Text digest = sha256_hex(arena, json_text(arena, board));
    Api *api = site->inquest->api;
    Value *answer = value_new_map(arena);
    value_set_text(arena, answer, "digest", digest);
    value_set(arena, answer, "now",
              value_new_integer(arena, api ? api_time(api) : site->inquest->bundle.snapshot->time));
    value_set(arena, answer, "outage",
              value_new_integer(arena, api && api_outage(api) > NOTABLE_OUTAGE ? api_outage(api) : 0));
    if (!text_equal(digest, server_parameter(request, "have"))) {
        value_set(arena, answer, "board", board);
    }
    return answer_json(arena, answer);
}

static ServerAnswer answer_changes(const Site *site, const ServerRequest *request) {
    Arena *arena = request->arena;
    int64_t revision = 0;
    Changes changes = {0};
    Schemas *schemas = NULL;
    Error error;
    text_to_integer(server_parameter(request, "revision"), &revision);
    if (!board_watch_changes(arena, site->watch, server_parameter(request, "of"), revision, &changes,
                             &schemas, &error)) {
        return server_refusal(
            404, text_copy(arena, redact_text(arena, site->inquest->redactor, text_of(error.message))));
    }
    return answer_json(arena, page_changes(arena, &changes, schemas, site->inquest->redactor));
}

static ServerAnswer answer(const ServerRequest *request, void *context) {
    const Site *site = context;
    if (text_is(request->path, "/")) {
        return (ServerAnswer){200, "text/html; charset=utf-8", site->page};
    }
    if (text_is(request->path, "/board")) {
        return answer_board(site, request);
    }
    if (text_is(request->path, "/changes") && site->watch) {
        return answer_changes(site, request);
    }
    return server_refusal(404, TEXT("There is no such page.\n"));
}

static bool read_port(const Invocation *invocation, uint16_t *port, Error *error) {
    int64_t number = 0;
    if (!flag_integer(invocation, "port", &number, error)) {
        return false;
    }
    *port = (uint16_t)number;
    return *port == number || error_set(error, "--port takes a number up to %d", UINT16_MAX);
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Site site = {.page = page_live(arena)};
    ServerOptions options = {.policy = page_live_policy(arena), .answer = answer, .context = &site};
    Error error;
    site.inquest = read_port(invocation, &options.port, &error)
                       ? cli_open_inquest(invocation, &site.namespace, &error)
                       : NULL;
    SCRATCH(serving);
    Server *server = site.inquest ? server_start(serving, &options, &error) : NULL;
    if (!server) {
        return cli_fail(&error);
    }
    Api *api = site.inquest->api;
    if (api) {
        site.origin = credentials_hide(arena, api_server(api));
        site.watch = board_watch_new(site.inquest, site.namespace);
    } else {
        site.origin = flag_text(invocation, "from");
        site.saved = view_of_file(site.inquest, site.namespace);
    }
    interrupt_catch();
    cli_print(text_format(arena, "%s\n", server_url(server).data));
    cli_print_progress(TEXT("Open that address in a browser. Ctrl-C stops the page.\n"));
    while (!interrupt_requested()) {
        server_poll(server, api ? 0 : SECONDS(1) / 4);
        if (api) {
            api_poll(api, TURN);
        }
    }
    return EXIT_CLEAN;
}

const Command ui_command = {
    .name = "ui",
    .usage = "",
    .summary = "show live progress in a browser",
    .description =
        "Serves one read-only page on 127.0.0.1, and prints its address. It shows the releases, platforms,\n"
        "operators and node rollouts of the namespace, or of the cluster (-A), and why any is not finished.",
    .examples = "refit ui -n shop\n"
                "refit ui -A --port 8080\n"
                "refit ui --from support.tar.gz",
    .groups = {&ui_flags, &why_flags, &all_namespaces_flags, &cluster_flags},
    .run = run,
};
