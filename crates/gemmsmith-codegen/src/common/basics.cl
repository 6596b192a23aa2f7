// ---- Macros, indices, and runs of neighbouring elements.

#define ROLLED _Pragma("unroll 1")
#define UNROLL_BY_2 _Pragma("unroll 2")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define UNROLL_BY_8 _Pragma("unroll 8")
#define UNROLL_BY_16 _Pragma("unroll 16")
#if UNROLL_LOOPS
#define UNROLL _Pragma("unroll")
#else
#define UNROLL ROLLED
#endif
#define JOIN_(left, right) left##right
#define JOIN(left, right) JOIN_(left, right)
#define LESSER(left, right) ((left) < (right) ? (left) : (right))
#define GREATER(left, right) ((left) > (right) ? (left) : (right))
#define LOWEST_BIT(value) ((value) & -(value))
#define DIVIDE_UP(value, divisor) (((value) + (divisor) - 1) / (divisor))

#if WIDE_INDICES
typedef ulong Index;
#else
typedef uint Index;
#endif

// Move a run of 1, 2 or 4 neighbours between aligned memory and a private array. The width is always a constant.
#define READ_RUN(space, Type, to, from, width) \
    do { \
        if ((width) == 4) { \
            const JOIN(Type, 4) run_ = *(const space JOIN(Type, 4) *)(from); \
            (to)[0] = run_.x; \
            (to)[1] = run_.y; \
            (to)[(width) / 2] = run_.z; \
            (to)[(width) - 1] = run_.w; \
        } else if ((width) == 2) { \
            const JOIN(Type, 2) run_ = *(const space JOIN(Type, 2) *)(from); \
            (to)[0] = run_.x; \
            (to)[(width) - 1] = run_.y; \
        } else (to)[0] = *(from); \
    } while (0)

#define WRITE_RUN(space, Type, to, from, width) \
    do { \
        if ((width) == 4) { \
            const JOIN(Type, 4) run_ = {(from)[0], (from)[1], (from)[(width) / 2], (from)[(width) - 1]}; \
            *(space JOIN(Type, 4) *)(to) = run_; \
        } else if ((width) == 2) { \
            const JOIN(Type, 2) run_ = {(from)[0], (from)[(width) - 1]}; \
            *(space JOIN(Type, 2) *)(to) = run_; \
        } else *(to) = (from)[0]; \
    } while (0)

// Whether every line from `first` on starts on a whole vector. Offsets belong to the call, so this is asked here.
#define IS_ALIGNED(first, leading, width) \
    ((size_t)(first) % ((width) * sizeof *(first)) == 0 && (leading) % (width) == 0)
