#include "base/file.h"
#include "cli/airgap.h"
#include "cli/commands.h"
#include "cli/image_flags.h"
#include "kube/mirror.h"
#include "store/pack_push.h"

#include <unistd.h>

static const FlagGroup push_flags = {
    "Registry",
    (const Flag[]){
        {"username", 0, "NAME", "in place of the logins of Docker, Podman and Helm"},
        {"password", 0, "PASSWORD", "for that name"},
        {"password-stdin", 0, NULL, "read it from standard input"},
        {"registry-config", 0, "FILE", "a file of logins, in Docker's format"},
        {"ca-file", 0, "FILE", "the authorities that vouch for the registry"},
        {"cert-file", 0, "FILE", "a client certificate"},
        {"key-file", 0, "FILE", "the key of that certificate"},
        {"insecure-skip-tls-verify", 0, NULL, "do not verify the registry's certificate"},
        {"plain-http", 0, NULL, "the registry has no TLS"},
        {0},
    },
};

static Registries *connect_to(const Invocation *invocation, Text place, Error *error) {
    RegistryOptions access;
    if (!cli_registry_access(invocation, &access, error)) {
        return NULL;
    }
    access.certificate_file = flag_text(invocation, "cert-file");
    access.key_file = flag_text(invocation, "key-file");
    Text password = flag_text(invocation, "password");
    if (flag_on(invocation, "password-stdin")) {
        if (!file_read_descriptor(invocation->arena, STDIN_FILENO, &password, error)) {
            return NULL;
        }
        password = text_without_suffix(text_without_suffix(password, TEXT("\n")), TEXT("\r"));
    }
    access.login =
        (Login){image_place_host(place), .username = flag_text(invocation, "username"), .password = password};
    if (!access.login.username.length != !password.length) {
        error_set(error, "--username and a password go together");
        return NULL;
    }
    return registries_new(invocation->arena, &access, error);
}

static Value *pushed_to_value(Arena *arena, const Pushed *pushed) {
    Value *images = value_new_list(arena);
    for (size_t index = 0; index < pushed->images.count; index++) {
        const PushedImage *image = &pushed->images.items[index];
        Value *entry = value_new_map(arena);
        value_set_text(arena, entry, "image", image->image->name);
        value_set_text(arena, entry, "target", image_format(arena, &image->target));
        value_set_text(arena, entry, "digest", image->image->digest);
        value_push(arena, images, entry);
    }
    Value *result = value_new_map(arena);
    value_set(arena, result, "images", images);
    value_set(arena, result, "bytesSent", value_new_integer(arena, (int64_t)pushed->bytes_sent));
    value_set(arena, result, "blobsSent", value_new_integer(arena, (int64_t)pushed->blobs_sent));
    value_set(arena, result, "blobsPresent", value_new_integer(arena, (int64_t)pushed->blobs_present));
    return result;
}

static void print_pushed(Arena *arena, ReportStyle style, const Pack *pack, Text place,
                         const Pushed *pushed) {
    Buffer output = {.arena = arena};
    size_t count = pushed->images.count;
    for (size_t index = 0; index < count; index++) {
        report_print(&output, style, COLOR_NONE, "pushed  %s\n",
                     image_format(arena, &pushed->images.items[index].target).data);
    }
    report_print(&output, style, COLOR_BOLD, "Pushed %zu image%s: %zu blob%s sent (%s), %zu already there.\n",
                 count, text_plural(count), (size_t)pushed->blobs_sent, text_plural(pushed->blobs_sent),
                 airgap_size(arena, pushed->bytes_sent).data, (size_t)pushed->blobs_present);
    report_print(&output, style, COLOR_NONE, "Next: refit apply NAME %.*s --mirror %.*s\n",
                 TEXT_ARG(text_shell_word(arena, pack->path)),
                 TEXT_ARG(text_shell_word(arena, text_format(arena, "*=%.*s", TEXT_ARG(place)))));
    cli_print(buffer_text(&output));
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    ReportStyle style;
    Text place;
    Error error;
    if (!cli_plain_style(invocation, &style, &error) ||
        !image_place_parse(arena, invocation->arguments.items[1], &place, &error)) {
        return cli_fail(&error);
    }
    const Pack *pack = pack_open(arena, invocation->arguments.items[0], &error);
    Registries *registries = pack ? connect_to(invocation, place, &error) : NULL;
    Meter *meter = airgap_meter(invocation);
    Pushed pushed = {0};
    bool succeeded = registries && pack_push(arena, registries, pack, place, meter, &pushed, &error);
    airgap_meter_end(meter);
    if (!succeeded) {
        return cli_fail(&error);
    }
    if (style.format == REPORT_JSON) {
        cli_print_json(arena, pushed_to_value(arena, &pushed));
    } else {
        print_pushed(arena, style, pack, place, &pushed);
    }
    return EXIT_CLEAN;
}

const Command push_command = {
    .name = "push",
    .usage = "FILE REGISTRY",
    .summary = "load a pack's images into a registry",
    .description =
        "Checks the pack, then loads its images. REGISTRY, which may have a path, takes the place of each\n"
        "image's host. What is there already is not sent, so after an interruption run it again.",
    .examples = "refit push shop-1.0.tar registry.example/shop\n"
                "refit apply shop shop-1.0.tar --mirror '*=registry.example/shop'",
    .least_arguments = 2,
    .most_arguments = 2,
    .groups = {&push_flags, &output_flags},
    .run = run,
};
