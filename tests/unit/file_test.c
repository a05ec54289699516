#include "expect.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/process.h"

#include <sys/stat.h>
#include <unistd.h>

static Text new_folder(Arena *arena) {
    Text folder;
    Error error;
    assert_true(file_temporary_folder(arena, &folder, &error));
    return folder;
}

static Text save(Arena *arena, Text folder, const char *name) {
    Text path = path_join(arena, folder, text_of(name));
    Error error;
    assert_true(file_write(path, TEXT("content"), &error));
    return path;
}

static void takes_paths_apart(void **state) {
    assert_text(path_join(*state, TEXT("a/"), TEXT("b")), "a/b");
    assert_text(path_join(*state, TEXT("a"), TEXT("/b")), "/b");
    assert_text(path_folder(TEXT("/a")), "/");
    assert_text(path_folder(TEXT("a")), ".");
    assert_text(path_extension(TEXT("a.b/c.tar.gz")), ".gz");
    assert_text(path_extension(TEXT("a.b/c")), "");
}

static void writes_private_files_and_removes_temporary_folders(void **state) {
    Arena *owner = arena_new();
    Text folder = text_copy(*state, new_folder(owner));
    Text path = save(*state, folder, "new/folder/file");
    struct stat status;
    assert_int_equal(stat(path.data, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    Text content;
    Error error;
    assert_true(file_read(*state, path, &content, &error));
    assert_text(content, "content");
    arena_free(owner);
    assert_int_equal(file_kind(folder), FILE_MISSING);
}

static void refuses_a_file_past_the_limit(void **state) {
    Text path = save(*state, new_folder(*state), "large");
    assert_int_equal(truncate(path.data, LIMIT_FILE_BYTES + 1), 0);
    Text content;
    Error error;
    assert_false(file_read(*state, path, &content, &error));
    assert_contains(error.message, "/large: it is larger than the limit");
}

static void walks_in_order_past_cycles_and_pipes(void **state) {
    Text folder = new_folder(*state);
    save(*state, folder, "b/inner");
    save(*state, folder, "a");
    assert_int_equal(symlink("..", path_join(*state, folder, TEXT("b/up")).data), 0);
    assert_int_equal(symlink("gone", path_join(*state, folder, TEXT("broken")).data), 0);
    assert_int_equal(mkfifo(path_join(*state, folder, TEXT("pipe")).data, 0600), 0);
    Texts paths = {0};
    Error error;
    assert_true(file_walk(*state, folder, NULL, NULL, &paths, &error));
    assert_text(text_join(*state, &paths, TEXT(" ")), "a b/inner broken");
}

static void runs_a_program_with_input_and_environment(void **state) {
    Process process = {.arguments = value_texts(*state, parse_yaml(*state, "[sh, -c, 'cat; echo $HOME']")),
                       .environment = value_texts(*state, parse_yaml(*state, "[HOME=/elsewhere]")),
                       .input = TEXT("in ")};
    Text output;
    Error error;
    assert_true(process_run(*state, &process, &output, &error));
    assert_text(output, "in /elsewhere\n");
}

static void quotes_a_program_that_fails(void **state) {
    Process process = {.arguments =
                           value_texts(*state, parse_yaml(*state, "[sh, -c, 'echo why >&2; exit 3']"))};
    Text output;
    Error error;
    assert_false(process_run(*state, &process, &output, &error));
    assert_string_equal(error.message, "sh exited with status 3: why");
    process.arguments.items[0] = TEXT("no-such-program");
    assert_false(process_run(*state, &process, &output, &error));
    assert_contains(error.message, "cannot run no-such-program");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(takes_paths_apart),
        TEST(writes_private_files_and_removes_temporary_folders),
        TEST(refuses_a_file_past_the_limit),
        TEST(walks_in_order_past_cycles_and_pipes),
        TEST(runs_a_program_with_input_and_environment),
        TEST(quotes_a_program_that_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
