#include "cmd/watch/server/request.h"

#include <arpa/inet.h>
#include <libwebsockets.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/watch/server/peer.h"

static const struct {
    enum lws_token_indexes token;
    const char *name;
} methods[] = {
    {WSI_TOKEN_GET_URI, "GET"},         {WSI_TOKEN_POST_URI, "POST"},   {WSI_TOKEN_HEAD_URI, "HEAD"},
    {WSI_TOKEN_PUT_URI, "PUT"},         {WSI_TOKEN_PATCH_URI, "PATCH"}, {WSI_TOKEN_DELETE_URI, "DELETE"},
    {WSI_TOKEN_OPTIONS_URI, "OPTIONS"},
};

/* The values of a repeated header are joined. */
static char *copy_header(struct lws *wsi, enum lws_token_indexes token)
{
    char text[REQUEST_MAX_HEAD_BYTES + 1];
    return lws_hdr_copy(wsi, text, sizeof text, token) > 0 ? must_strdup(text) : NULL;
}

static void find_local_address(struct request *request, int fd)
{
    struct sockaddr_storage address = {0};
    if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return;
    const struct in6_addr *six = &((struct sockaddr_in6 *)&address)->sin6_addr;
    if (address.ss_family == AF_INET)
        inet_ntop(AF_INET, &((struct sockaddr_in *)&address)->sin_addr, request->local_address, INET6_ADDRSTRLEN);
    else if (address.ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six))
        inet_ntop(AF_INET, &six->s6_addr32[3], request->local_address, INET6_ADDRSTRLEN);
    else if (address.ss_family == AF_INET6)
        inet_ntop(AF_INET6, six, request->local_address, INET6_ADDRSTRLEN);
}

void request_init(struct request *request, struct lws *wsi)
{
    *request = (struct request){.host = copy_header(wsi, WSI_TOKEN_HOST),
                                .origin = copy_header(wsi, WSI_TOKEN_ORIGIN),
                                .authorization = copy_header(wsi, WSI_TOKEN_HTTP_AUTHORIZATION),
                                .upgrade = copy_header(wsi, WSI_TOKEN_UPGRADE)};
    for (size_t i = 0; i < COUNT_OF(methods) && !request->path; i++) {
        request->method = methods[i].name;
        request->path = copy_header(wsi, methods[i].token);
    }
    request->path = request->path ?: must_strdup("");

    char text[REQUEST_MAX_HEAD_BYTES + 1];
    for (int i = 0; lws_hdr_copy_fragment(wsi, text, sizeof text, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0; i++) {
        /* The library makes a slash of the nothing after a last "?" or "&". */
        if (*text && strcmp(text, "/") != 0)
            ARRAY_PUSH(&request->parameters, must_strdup(text));
    }
    AUTO_FREE char *length = copy_header(wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH);
    request->body_size = length ? strtoull(length, NULL, 10) : 0;
    if (lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING))
        request->body_size = UINT64_MAX;
    find_local_address(request, lws_get_socket_fd(wsi));
    request->user = peer_find_user(lws_get_socket_fd(wsi));
}

void request_deinit(struct request *request)
{
    ARRAY_FREE(parameter, &request->parameters, free(*parameter));
    free(request->path);
    free(request->host);
    free(request->origin);
    free(request->authorization);
    free(request->upgrade);
}

const char *request_parameter(const struct request *request, const char *name)
{
    size_t length = strlen(name);
    ARRAY_EACH(parameter, &request->parameters) {
        const char *text = *parameter;
        if (strcspn(text, "=") == length && strncmp(text, name, length) == 0)
            return text + length + (text[length] == '=');
    }
    return NULL;
}
