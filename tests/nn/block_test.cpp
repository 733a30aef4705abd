#include <latch>
#include <thread>

#include "glueball/glueball.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

struct Net : nn::Block {
  using Block::Block;
  nn::Sequential& body = add<nn::Sequential>("body", nn::Dense(4), nn::ReLU());
  nn::Dense& head = add<nn::Dense>("head", 2, {.use_bias = false});
  Tensor forward(const Tensor& x) override { return head(body(x)); }
};

/// Returns `a * factor + b` and `a`.
struct Blend : nn::Block {
  Tree forward_tree(const Arguments& arguments) override {
    const std::vector<Tree> bound = arguments.bind(label(), {"a", "b", "factor"});
    return Tree::tuple({bound[0].tensor() * bound[2].real() + bound[1].tensor(), bound[0]});
  }
};

/// Returns its parameter, which is 2, and ignores its input.
struct PassThrough : nn::Block {
  Parameter w = params().create("w", {1}, {.init = init::Constant(2)});
  Tensor forward(const Tensor& /*x*/) override { return w.data(); }
};

static_assert(!std::is_copy_constructible_v<Net>);

TEST(Block, NamesComeFromStructureSoASecondInstanceLoadsTheFirst) {
  Net first;
  Net second;
  const Tensor x = sample({3, 5}, 1);
  const Tensor expected = first(x);
  EXPECT_EQ(second.collect_params().names(),
            (Names{"body.0.weight", "body.0.bias", "head.weight"}));
  const TemporaryFolder folder;
  first.save_parameters(folder / "net");
  second.load_parameters(folder / "net");
  EXPECT_TRUE(same_bits(second(x), expected));
}

TEST(Block, ItsTreeSeesChildrenComeAndGo) {
  Net net;
  const ParameterStore store = net.collect_params();
  net.body.append(PassThrough());
  EXPECT_TRUE(store.get("body.2.w").has_value());
  net.body.remove("0");
  net.body.append(PassThrough());
  EXPECT_EQ(store.names(), (Names{"body.2.w", "body.3.w", "head.weight"}));
}

TEST(Block, RefusesBadChildren) {
  const auto net = std::make_shared<Net>();
  EXPECT_TRUE(raises<KeyError>([&] { net->add<nn::ReLU>("head"); }, {"Net", "'head'"}));
  EXPECT_THROW(net->add<nn::ReLU>("a.b"), ValueError);
  EXPECT_THROW(net->add("null", std::shared_ptr<Net>()), ValueError);
  EXPECT_TRUE(raises<ValueError>([&] { net->body.append(net); }, {"itself"}));
}

TEST(Block, OptionsFollowAnyNumberOfArgumentsInAdd) {
  nn::Block block;
  const nn::DenseOptions named = {.use_bias = false};
  block.add<nn::BatchNorm>("a", {.scale = false, .center = false});
  block.add<nn::Dense>("b", 1, named);
  block.add<nn::Dense>("c", 1, nn::DenseOptions{.use_bias = false});
  block.add<nn::Conv2D>("d", 1, 3, {.use_bias = false});
  block.add<nn::MaxPool2D>("e", 2);
  EXPECT_EQ(block.collect_params().names(),
            (Names{"a.running_mean", "a.running_var", "b.weight", "c.weight", "d.weight"}));
}

TEST(Block, ALayerOnATakenPathIsAnErrorOrExplicitReuse) {
  const ParameterStore store;
  nn::Dense first(8, {.params = store / "fc"});
  EXPECT_TRUE(raises<KeyError>([&] { nn::Dense(8, {.params = store / "fc"}); }, {"fc.weight"}));
  EXPECT_THROW(nn::Dense(9, {.params = (store / "fc").reuse()}), ValueError);
  nn::Dense second(8, {.params = (store / "fc").reuse()});
  EXPECT_EQ(store.names(), (Names{"fc.weight", "fc.bias"}));
  EXPECT_EQ(second.collect_params().names(), (Names{"weight", "bias"}));
  const Tensor x = sample({2, 3}, 1);
  EXPECT_TRUE(same_bits(second(x), first(x)));
}

TEST(Block, AWholeModelReusesAnotherThroughAPathOrBySharing) {
  const ParameterStore store;
  Net first(store / "net");
  EXPECT_THROW(Net(store / "net"), KeyError);
  Net on_path((store / "net").reuse());
  Net sharing;
  sharing.share_parameters(first.collect_params());
  const Tensor x = sample({2, 3}, 1);
  const Tensor expected = on_path(x);
  EXPECT_TRUE(same_bits({first(x), sharing(x)}, {expected, expected}));
  EXPECT_EQ(store.names(), (Names{"net.body.0.weight", "net.body.0.bias", "net.head.weight"}));
}

TEST(Block, TakesAndReturnsSeveralThings) {
  Blend blend;
  const Tensor a = asarray({2.f});
  EXPECT_TRUE(holds(blend(a, a, 3)[0], {1}, {8}));
  EXPECT_TRUE(holds(blend.call({{a}, {{"factor", 0.5}, {"b", a}}})[0], {1}, {3}));
  EXPECT_TRUE(raises<TypeError>([&] { blend(a); }, {"Blend", "'b' is missing"}));
  EXPECT_TRUE(raises<TypeError>([&] { Net()(a, a); }, {"Net", "2 arguments"}));
  EXPECT_TRUE(raises<TypeError>([&] { Net()(Tensor()); }, {"Net", "None"}));
  EXPECT_TRUE(raises<Error>([&] { nn::Block()(a); }, {"forward"}));
}

TEST(Block, HooksSeeAndChangeEveryCallUntilRemoved) {
  nn::ReLU layer;
  layer.hybridize();
  const nn::HookHandle before = layer.register_forward_pre_hook(
      [](nn::Block&, Arguments& given) { given.positional[0] = -given.positional[0].tensor(); });
  std::optional<nn::HookHandle> once;
  once = layer.register_forward_hook([&](nn::Block&, const Arguments&, Tree& result) {
    once->remove();
    result = result.tensor() + 10;
  });
  const Tensor x = asarray({-1.f, 2.f});
  EXPECT_TRUE(holds(layer(x), {2}, {11, 10}));
  EXPECT_TRUE(holds(layer(x), {2}, {1, 0}));
  before.remove();
  before.remove();
  EXPECT_TRUE(holds(layer(x), {2}, {0, 2}));
}

TEST(Block, HybridizingRunsTheWholeModelAsOneGraph) {
  Net net;
  const Tensor x = sample({3, 5}, 1);
  const std::int64_t runs = hybrid::statistics().runs;
  net.hybridize();
  const Tensor hybridized = net(x);
  EXPECT_EQ(hybrid::statistics().runs, runs + 1);
  net.hybridize(false);
  EXPECT_TRUE(same_bits(net(x), hybridized));
  EXPECT_EQ(hybrid::statistics().runs, runs + 1);
}

TEST(Block, AUsersActivationRunsOnEveryCallEvenOnceMovedIntoItsBase) {
  struct Scaled : nn::Activation {
    explicit Scaled(const int& factor)
        : Activation([&factor](const Tensor& x) { return x * factor; }, "") {}
  };
  int factor = 0;
  nn::Activation layer = Scaled(factor);
  layer.hybridize();
  for (; factor < 6; ++factor) {
    EXPECT_EQ(layer(asarray({1.f})).item<float>(), factor);
  }
}

TEST(Block, ExplainNamesTheChildThatCutTheGraph) {
  Net net;
  net.body[1].register_forward_hook(
      [](nn::Block&, const Arguments&, Tree& result) { result.tensor().to_vector<float>(); });
  EXPECT_TRUE(mentions(net.explain(sample({3, 5}, 1)), {"matmul", "body.1"}));
}

TEST(Block, ExplainEscapesControlCharactersInNames) {
  struct Odd : nn::Block {
    nn::ReLU& child = add<nn::ReLU>("a\x1b[2J\nb\xff");
    Tensor forward(const Tensor& x) override { return child(x); }
  };
  Odd net;
  net.child.register_forward_hook(
      [](nn::Block&, const Arguments&, Tree& result) { result.tensor().to_vector<float>(); });
  EXPECT_TRUE(mentions(net.explain(sample({3}, 1)), {R"( in a\u001b[2J\u000ab\xff)"}));
}

TEST(Block, ReturningAParameterUnchangedStillGivesItsGradient) {
  for (const bool hybridized : {false, true}) {
    PassThrough block;
    block.hybridize(hybridized);
    const auto recording = autograd::record();
    backward(3 * block(zeros({1})));
    EXPECT_TRUE(holds(block.w.grad(), {1}, {3}));
  }
}

TEST(Block, ThreadsRacingThroughTheFirstCallGetTheSerialResult) {
  constexpr int threads = 8;
  const Tensor x = sample({3, 200}, 1);
  for (int seed = 0; seed < 20; ++seed) {
    random::seed(seed);
    const Tensor serial = Net()(x);
    random::seed(seed);
    Net net;
    net.hybridize();
    Tensors results(threads);
    std::latch start(threads);
    std::vector<std::jthread> racers;
    for (Tensor& result : results) {
      racers.emplace_back([&] {
        start.arrive_and_wait();
        result = net(x);
      });
    }
    racers.clear();
    EXPECT_TRUE(same_bits(results, Tensors(threads, serial)));
  }
}

TEST(Block, AnErrorNamesTheLayerAndTheFix) {
  Net net;
  EXPECT_TRUE(raises<TypeError>([&] { net(sample({3, 5}, 1, DType::float64)); },
                                {"body.0 (Dense)", "float64", "float32", "astype", "cast"}));
  net(sample({3, 5}, 1));
  EXPECT_TRUE(
      raises<ValueError>([&] { net(sample({3, 6}, 1)); }, {"body.0 (Dense)", "(3, 6)", "(4, 5)"}));
  net.cast(DType::float64);
  EXPECT_EQ(net(sample({3, 5}, 1, DType::float64)).dtype(), DType::float64);
}

TEST(Block, PrintsItsStructure) {
  Net net;
  net.body.append(nn::Conv2D(8, 3, {.padding = 1, .in_channels = 2}));
  net.body.append(nn::MaxPool2D({2, 3}));
  EXPECT_EQ(to_string(net), R"(Net(
  body: Sequential(
    0: Dense(? -> 4)
    1: ReLU()
    2: Conv2D(2 -> 8, kernel_size=(3, 3), padding=1)
    3: MaxPool2D(size=(2, 3))
  )
  head: Dense(? -> 2, no bias)
))");
}

}  // namespace
}  // namespace glueball::testing
