#include "store/record_writes.h"

#include "store/record_secrets.h"

static Text secret_path(Arena *arena, const Value *secret) {
    return api_path(arena, &secret_kind, value_text_at(secret, "metadata.namespace"),
                    value_text_at(secret, "metadata.name"));
}

Text record_path(Arena *arena, const Record *record) {
    return api_path(arena, &secret_kind, record->namespace, record_secret_name(arena, record));
}

ApiRequest secret_create_request(Arena *arena, const Value *secret) {
    return (ApiRequest){
        .method = "POST",
        .path = api_path(arena, &secret_kind, value_text_at(secret, "metadata.namespace"), TEXT("")),
        .body = json_text(arena, secret),
        .metadata_only = true};
}

Value *record_prepare(Arena *arena, Api *api, const Record *record, ApiResponse *refusal) {
    Values parts = {0};
    Value *secret = record_to_secret(arena, record, &parts);
    for (size_t index = 0; index < parts.count; index++) {
        SCRATCH(scratch);
        *refusal = api_call(api, arena, secret_create_request(scratch, parts.items[index]));
        // Its name is random, so one that exists is ours, from a try whose answer was lost.
        if (!api_succeeded(refusal) && refusal->status != 409) {
            return NULL;
        }
    }
    return secret;
}

ApiResponse record_replace(Arena *arena, Api *api, Record *record) {
    SCRATCH(scratch);
    ApiResponse response = {0};
    Value *secret = record_prepare(scratch, api, record, &response);
    if (!secret) {
        return (ApiResponse){.status = response.status, .message = text_copy(arena, response.message)};
    }
    value_set_text(scratch, value_at(secret, "metadata"), "resourceVersion",
                   value_text_at(record->secret, "metadata.resourceVersion"));
    ApiRequest request = {.method = "PUT",
                          .path = secret_path(scratch, secret),
                          .body = json_text(scratch, secret),
                          .metadata_only = true};
    response = api_call(api, arena, request);
    record->secret = api_succeeded(&response) ? response.value : record->secret;
    return response;
}

bool record_save_notes(Api *api, const Record *record, Error *error) {
    if (value_is_empty(record->notes)) {
        return true;
    }
    SCRATCH(scratch);
    const Value *secret = record_notes_to_secret(scratch, record);
    ApiRequest request = {
        .method = "PATCH",
        .path = text_format(scratch, "%s?fieldManager=refit&force=true", secret_path(scratch, secret).data),
        .content_type = API_APPLY_PATCH,
        .body = json_text(scratch, secret),
        .metadata_only = true};
    ApiResponse response = api_call(api, scratch, request);
    return api_succeeded(&response) ||
           error_set(error, "cannot write the notes of the release record: %.*s", TEXT_ARG(response.message));
}

typedef struct Deletions {
    size_t awaited;
    bool succeeded;
    Error *error;
} Deletions;

static void on_deleted(const ApiResponse *response, void *context) {
    Deletions *deletions = context;
    deletions->awaited--;
    if (!api_succeeded(response) && response->status != 404 && response->status != 409) {
        deletions->succeeded =
            error_set(deletions->error, "cannot delete a release record: %.*s", TEXT_ARG(response->message));
    }
}

bool secrets_delete(Api *api, const Values *secrets, Error *error) {
    SCRATCH(scratch);
    Deletions deletions = {secrets->count, true, error};
    for (size_t index = 0; index < secrets->count; index++) {
        const Value *secret = secrets->items[index];
        Value *options = value_new_map(scratch);
        value_set_text(scratch, value_ensure_map(scratch, options, "preconditions"), "uid",
                       value_text_at(secret, "metadata.uid"));
        api_send(api, &(ApiRequest){.method = "DELETE",
                                    .path = secret_path(scratch, secret),
                                    .body = json_text(scratch, options),
                                    .done = on_deleted,
                                    .context = &deletions});
    }
    while (deletions.awaited) {
        api_poll(api, SECONDS(1));
    }
    return deletions.succeeded;
}
