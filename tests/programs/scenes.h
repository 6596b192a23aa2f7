/* For a program that plays one of its scenes on the mocks. Include it after `mocks.h`. */
#include <string.h>

typedef struct {
    const char *name;
    void (*play)(void);
} Scene;

#define SCENE(name) {#name, name}

/* Plays the scene that the only argument names. Returns the exit status, which is 2 if there is no such scene. */
static int play_named(const Scene *scenes, size_t scene_count, int count, char **arguments) {
    cuCtxSetCurrent(FIRST_CONTEXT);
    for (size_t index = 0; count == 2 && index < scene_count; index++)
        if (strcmp(arguments[1], scenes[index].name) == 0) {
            scenes[index].play();
            return 0;
        }
    return 2;
}
