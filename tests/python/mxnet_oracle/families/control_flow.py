"""`_foreach`, `_while_loop` and `_cond`."""

from mxnet_oracle import Given, Op, Weight


def variables(count):
    return [Given(0) for _ in range(count)]


def dense_scan(op="_foreach", count=5):
    """The body's variables are in another order than the node's inputs."""
    item, weight, bias, state = variables(4)
    projected = Op("FullyConnected", item, weight, bias, num_hidden=4)
    following = Op("tanh", Op("elemwise_add", projected, state))
    return Op(
        op,
        *[(3, 2, 5), (2, 4), Weight((4, 5)), Weight((4,))],
        subgraphs=[[Op("elemwise_mul", following, state), following]],
        num_args=count,
        num_outputs=2,
        num_out_data=1,
        in_data_locs=[0],
        in_state_locs=[3],
        remain_locs=[1, 2],
    )


def vector_scan():
    """Two sequences of one axis, whose slices keep an axis, and no state."""
    a, b = variables(2)
    return Op(
        "_foreach",
        *[(4,), (4,)],
        subgraphs=[[Op("elemwise_sub", a, b)]],
        num_args=3,
        num_outputs=1,
        num_out_data=1,
        in_data_locs=[1, 0],
        in_state_locs=[],
        remain_locs=[],
    )


def two_state_scan(op="_foreach", count=4, order=(0, 1), **attributes):
    """From 2.0 the states among the inputs may be in another `order` than among the outputs."""
    item, first, second = variables(3)
    states = [Given([0.5, -1]), Given([2, 3])]
    return Op(
        op,
        Given([[1, 2], [3, 4], [5, 6]]),
        *(states[i] for i in order),
        subgraphs=[[Op("elemwise_mul", item, first), Op("elemwise_sub", first, second)]],
        num_args=count,
        num_outputs=2,
        num_out_data=0,
        in_data_locs=[0],
        in_state_locs=[1 + i for i in order],
        remain_locs=[],
        **attributes,
    )


def loop(bound, limit, stacks, op="_while_loop", count=5):
    """Multiplies by a weight until a counter reaches `bound`."""
    x, weight, counter, tested = variables(4)
    product = Op("sin", Op("elemwise_mul", x, weight))
    body = [product, Op("_plus_scalar", counter, scalar=1)]
    return Op(
        op,
        *[Op("_zeros", shape=(1,)), (2, 3), (2, 3)],
        subgraphs=[
            [Op("_lesser_scalar", tested, scalar=bound)],
            [Op("square", product), *body] if stacks else body,
        ],
        num_args=count,
        num_outputs=2 + stacks,
        num_out_data=int(stacks),
        max_iterations=limit,
        cond_input_locs=[0],
        func_input_locs=[1, 2, 0],
        func_var_locs=[0, 2],
    )


def reached_rows(bound, limit):
    """MXNet leaves the other rows undefined."""
    whole = loop(bound, limit, stacks=True)
    rows = Op("slice_axis", whole[0], axis=0, begin=0, end=bound)
    return Op("broadcast_add", rows, whole[1])


def branch(flag, op="_cond", count=6):
    tested, a, b, c = variables(4)
    return Op(
        op,
        *[Given([flag]), (2, 3), (2, 3)],
        subgraphs=[
            [Op("_greater_scalar", tested, scalar=0)],
            [Op("elemwise_sub", a, b), Op("sin", a)],
            [Op("exp", c), Op("cos", c)],
        ],
        num_args=count,
        num_outputs=2,
        cond_input_locs=[0],
        then_input_locs=[2, 1],
        else_input_locs=[1],
    )


CASES = [
    dense_scan(),
    dense_scan("_npx_foreach", 4).using(oracle=dense_scan()),
    vector_scan(),
    two_state_scan(),
    two_state_scan("_npx_foreach", 3, (1, 0), in_state_index=[1, 0]).using(oracle=two_state_scan()),
    loop(3, 5, stacks=False),
    loop(9, 2, stacks=False),
    loop(0, 2, stacks=False).using(gradients=False),
    loop(9, 3, stacks=True),
    loop(9, 3, True, "_npx_while_loop", 3).using(oracle=loop(9, 3, stacks=True)),
    reached_rows(2, 5),
    branch(1),
    branch(-1),
    branch(1, "_npx_cond", 3).using(oracle=branch(1)),
]
