// Graphs: their workspace, their shape, and what a program may do with them.

#include <deque>
#include <thread>

constexpr int BRANCHES = 4;

// `branch` is given a product, its handle and the captured stream, and enqueues the product beside the other branches.
template <typename Branch> void play_branches(Branch branch) {
    const int shapes[][3] = {{1024, 1024, 1024}, {256, 256, 32768}, {2176, 2176, 2048}};
    for (const auto &shape : shapes) {
        const Stream origin;
        const Handle handles[BRANCHES];
        std::deque<Product> products;
        for (int index = 0; index < BRANCHES; index++) products.emplace_back(shape[0], shape[1], shape[2]);
        const cudaGraphExec_t instance = instantiate(capture(origin, [&] {
            std::vector<cudaGraphNode_t> ends;
            for (int index = 0; index < BRANCHES; index++) {
                MUST(
                    cudaStreamUpdateCaptureDependencies(origin, nullptr, nullptr, 0, cudaStreamSetCaptureDependencies));
                branch(products[index], handles[index], origin);
                cudaStreamCaptureStatus status;
                const cudaGraphNode_t *nodes;
                size_t count;
                MUST(cudaStreamGetCaptureInfo(origin, &status, nullptr, nullptr, &nodes, nullptr, &count));
                ends.insert(ends.end(), nodes, nodes + count);
            }
            MUST(cudaStreamUpdateCaptureDependencies(origin, ends.data(), nullptr, ends.size(),
                                                     cudaStreamSetCaptureDependencies));
        }));
        for (int replay = 0; replay < 5; replay++) MUST(cudaGraphLaunch(instance, origin));
        for (const Product &product : products) OBSERVE(product.c.digest());
    }
}

// The driver gives each new stream the handle of the one that was destroyed before it.
SCENE(forked_streams) {
    play_branches([](const Product &product, const Handle &handle, const Stream &origin) {
        const Stream fork;
        fork.follow(origin);
        handle.use(fork);
        MUST(product.call(handle));
        origin.follow(fork);
    });
}

SCENE(reset_dependencies) {
    play_branches([](const Product &product, const Handle &handle, const Stream &origin) {
        handle.use(origin);
        MUST(product.call(handle));
    });
}

// Together they would need several times the limit on workspace.
SCENE(many_graphs) {
    const Stream stream;
    const Handle handle(stream);
    const Product product(4096, 4096, 4096, FRACTIONS);
    const long long before = free_bytes();
    MUST(product.call(handle));
    const auto outside = product.c.digest();
    std::vector<cudaGraphExec_t> instances;
    for (int index = 0; index < 16; index++)
        instances.push_back(instantiate(capture(stream, [&] { MUST(product.call(handle)); })));
    for (const cudaGraphExec_t instance : {instances.front(), instances.back()}) {
        product.c.poison();
        MUST(cudaGraphLaunch(instance, stream));
        OBSERVE(product.c.digest() == outside);
    }
    MUST(product.call(handle));
    OBSERVE(product.c.digest() == outside);
    OBSERVE(before - free_bytes() <= 1100 * (long long)MIB);
}

// A chain of products needs one workspace, whatever lies between them.
SCENE(long_chain) {
    const Stream stream;
    const Handle handle(stream);
    const Product product(2048, 2048, 2048);
    const long long before = free_bytes();
    MUST(cudaGraphLaunch(instantiate(capture(stream,
                                             [&] {
                                                 for (int index = 0; index < 100; index++) {
                                                     MUST(product.call(handle, &ONE, &ONE));
                                                     fill<<<8, 256, 0, stream>>>(product.a.device, 2048, INTEGERS, 7,
                                                                                 index);
                                                 }
                                             })),
                         stream));
    OBSERVE(product.c.digest());
    OBSERVE(before - free_bytes() <= 200 * (long long)MIB);
}

// Nodes that allocate would forbid a clone, a child and a second instance. Programmatic edges would forbid the query.
SCENE(inspected_graph) {
    const Stream stream;
    const Handle handle(stream);
    const Product first(2048, 2048, 1024);
    const Product second(2048, 2048, 1024);
    const auto capture_twice = [&](const Product &product) {
        return capture(stream, [&] {
            MUST(product.call(handle));
            MUST(product.call(handle, &ONE, &ONE));
        });
    };
    const cudaGraph_t graph = capture_twice(first);
    cudaGraphNode_t from[16];
    cudaGraphNode_t to[16];
    cudaGraphNode_t child;
    size_t edges = 16;
    OBSERVE(cudaGraphGetEdges(graph, from, to, nullptr, &edges));

    cudaGraph_t clone, parent;
    OBSERVE(cudaGraphClone(&clone, graph));
    MUST(cudaGraphCreate(&parent, 0));
    OBSERVE(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
    const cudaGraphExec_t instances[] = {instantiate(graph), instantiate(graph), instantiate(clone),
                                         instantiate(parent)};
    for (const cudaGraph_t each : {graph, clone, parent}) MUST(cudaGraphDestroy(each));
    for (const cudaGraphExec_t instance : instances) {
        first.c.poison();
        MUST(cudaGraphLaunch(instance, stream));
        OBSERVE(first.c.digest());
    }

    // The updated instance must keep the new graph's workspace, which the call beside it would otherwise take.
    const cudaGraph_t other = capture_twice(second);
    cudaGraphExecUpdateResultInfo result;
    OBSERVE(cudaGraphExecUpdate(instances[0], other, &result));
    MUST(cudaGraphDestroy(other));
    const Stream beside;
    const Handle of_beside(beside);
    for (int replay = 0; replay < 10; replay++) {
        MUST(first.call(of_beside));
        MUST(cudaGraphLaunch(instances[0], stream));
    }
    OBSERVE(first.c.digest());
    OBSERVE(second.c.digest());
}

// The body of a conditional node runs, or does not, as the device decides.
SCENE(conditional_body) {
    const Stream stream;
    const Handle handle(stream);
    const Product product(2048, 2048, 1024);
    for (const unsigned runs : {0, 1}) {
        cudaGraph_t graph;
        cudaGraphNode_t node;
        cudaGraphNodeParams choice = {cudaGraphNodeTypeConditional};
        MUST(cudaGraphCreate(&graph, 0));
        MUST(cudaGraphConditionalHandleCreate(&choice.conditional.handle, graph, runs, cudaGraphCondAssignDefault));
        choice.conditional.type = cudaGraphCondTypeIf;
        choice.conditional.size = 1;
        MUST(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
        MUST(cudaStreamBeginCaptureToGraph(stream, choice.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                           cudaStreamCaptureModeGlobal));
        MUST(product.call(handle));
        MUST(cudaStreamEndCapture(stream, nullptr));
        MUST(cudaGraphLaunch(instantiate(graph), stream));
        OBSERVE(product.c.digest());
    }
}

// Our first call allocates and loads, which would spoil another thread's capture if the driver saw it.
SCENE(beside_a_capture) {
    const Stream captured, other;
    const Handle handle(other);
    const Product product(2048, 2048, 1024);
    const Matrix values(256);
    capture(captured, [&] {
        fill<<<1, 256, 0, captured>>>(values.device, 256, INTEGERS, 7, 0);
        std::thread([&] { MUST(product.call(handle)); }).join();
    });
    const auto first = product.c.digest();
    product.c.poison();
    MUST(product.call(handle));
    EXPECT(product.c.digest() == first);
}
