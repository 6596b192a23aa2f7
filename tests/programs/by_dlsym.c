/* Finds copies of the mock of cuBLAS by dlsym, in the scene that its argument names. It is linked to none of them. */

#define _GNU_SOURCE
#include "../mocks/mocks.h"
#include "scenes.h"

#include <dlfcn.h>
#include <string.h>

#define FIND(library, name) ((__typeof__(&name))dlsym(library, #name))

static const float one = 1;

/* One product that is served, which asks the handle for its settings, and one that is passed on. */
static void multiply(__typeof__(&cublasSgemm_v2) sgemm, Handle *handle) {
    EXPECT(!sgemm(handle, 0, 0, 2048, 2048, 2048, &one, A, 2048, B, 2048, &one, C, 2048));
    EXPECT(!sgemm(handle, 0, 0, 8, 8, 8, &one, A, 8, B, 8, &one, C, 8));
}

/* A copy of the mock ends the process if it is given another's handle. */
static void use(void *library) {
    Handle *handle;
    EXPECT(library && !FIND(library, cublasCreate_v2)(&handle));
    multiply(FIND(library, cublasSgemm_v2), handle);
    EXPECT(!FIND(library, cublasDestroy_v2)(handle));
}

static void copies(void) {
    void *const all[] = {dlopen("libcublas.so.12", RTLD_NOW), dlopen("libcublas.so.13", RTLD_NOW | RTLD_GLOBAL)};
    EXPECT(FIND(all[0], cublasSgemm_v2) != FIND(all[1], cublasSgemm_v2));
    EXPECT(FIND(all[0], cublasSgemm_v2) == FIND(all[0], cublasSgemm_v2));
    for (int turn = 0; turn < 4; turn++) use(all[turn % 2]);
}

static void reloaded(void) {
    for (int turn = 0; turn < 4; turn++) {
        void *library = dlopen(turn % 2 ? "libcublas.so.12" : "libcublas.so.13", RTLD_NOW);
        use(library);
        EXPECT(!dlclose(library));
    }
}

/* Bindings that load cuBLAS only if they do not find it. */
static void default_scope(void) {
    void *const program = dlopen(NULL, RTLD_NOW);
    EXPECT(!FIND(RTLD_DEFAULT, cublasCreate_v2) && !FIND(program, cublasSgemm_v2));
    EXPECT(!FIND(RTLD_DEFAULT, cublasSgemm_v2) && strstr(dlerror(), "undefined symbol: cublasSgemm_v2"));
    EXPECT(dlopen("libcublas.so.12", RTLD_NOW) && !FIND(RTLD_DEFAULT, cublasSgemm_v2));
    EXPECT(dlopen("libcublas.so.13", RTLD_NOW | RTLD_GLOBAL));
    use(program);
}

static void errors(void) {
    void *const library = dlopen("libcublas.so.13", RTLD_NOW);
    EXPECT(FIND(library, cublasSgemm_v2) && !dlerror());
    /* The stand-in has the first of these, and the mock has none. */
    for (const char **name = (const char *[]){"cublasZtrsmBatched", "cublasNothing", "nothing", "", NULL}; *name;
         name++) {
        EXPECT(!dlsym(library, *name));
        puts(dlerror());
        EXPECT(!dlerror());
    }
    EXPECT(!FIND(dlopen("libm.so.6", RTLD_NOW), cublasSgemm_v2));
    puts(dlerror());
}

/* Captures each product in a graph of its own, as JAX does, and returns the address of our workspace. */
static size_t in_own_graph(void *library, void *workspace) {
    Attributes *operation, *layout;
    FIND(library, cublasLtMatmulDescCreate)(&operation, 68, 0);
    FIND(library, cublasLtMatrixLayoutCreate)(&layout, 0, 4096, 4096, 4096);
    void *const stream = (void *)0x52;
    mock_capture(stream);
    EXPECT(!FIND(library, cublasLtMatmul)(&(Handle){0}, operation, &one, A, layout, B, layout, &one, C, layout, C,
                                          layout, NULL, workspace, 1 << 25, stream));
    mock_capture(NULL);
    return mock_last_workspace();
}

static void many_graphs(void) {
    void *const library = dlopen("libcublas.so.13", RTLD_NOW);
    const size_t of_first = in_own_graph(library, WORKSPACE);
    const size_t one_block = mock_live_bytes();
    for (int graph = 0; graph < 30; graph++) EXPECT(in_own_graph(library, WORKSPACE) == of_first);
    EXPECT(mock_live_bytes() == one_block);

    /* The block stays until the last of its graphs is gone. */
    mock_destroy_last_graph();
    EXPECT(in_own_graph(library, D) != of_first && mock_live_bytes() == 2 * one_block);
    mock_destroy_graphs();
    in_own_graph(library, BIAS);
    EXPECT(mock_live_bytes() == one_block);
}

static void once(void) { use(dlopen("libcublas.so.13", RTLD_NOW)); }

int main(int count, char **arguments) {
    const Scene scenes[] = {
        SCENE(copies), SCENE(reloaded), SCENE(default_scope), SCENE(errors), SCENE(many_graphs), SCENE(once),
    };
    return play_named(scenes, sizeof scenes / sizeof *scenes, count, arguments);
}
