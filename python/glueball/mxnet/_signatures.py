"""The order in which MXNet's functions take their inputs and attributes.

The rows in C++ read attributes by name, so this is only for calls by position.
"""

from typing import NamedTuple

import glueball as gb

# "operators: inputs | attributes", or "*" for any number of inputs. An alias follows the name
# before it in its row. An operator with no line takes its inputs first, and attributes by name.
_TABLE = """
Activation: data | act_type
BatchNorm _contrib_BatchNormWithReLU: data gamma beta moving_mean moving_var | eps momentum
    fix_gamma use_global_stats output_mean_var axis cudnn_off min_calib_range max_calib_range
BatchNorm_v1: data gamma beta | eps momentum fix_gamma use_global_stats output_mean_var
_contrib_SyncBatchNorm: data gamma beta moving_mean moving_var | eps momentum fix_gamma
    use_global_stats output_mean_var ndev key
BilinearSampler: data grid | cudnn_off
CTCLoss: data label data_lengths label_lengths | use_data_lengths use_label_lengths blank_label
Cast amp_cast: data | dtype
Concat Crop UpSampling _npi_column_stack _npi_dstack _npi_einsum _npi_hstack _npi_vstack
    _rnn_param_concat add_n khatri_rao stack: *
Convolution: data weight bias | kernel stride dilate pad num_filter num_group workspace no_bias
    cudnn_tune cudnn_off layout
Correlation: data1 data2 | kernel_size max_displacement stride1 stride2 pad_size is_multiply
Deconvolution: data weight bias | kernel stride dilate pad adj target_shape num_filter num_group
    workspace no_bias cudnn_tune cudnn_off layout
Dropout: data | p mode axes cudnn_off
Embedding: data weight | input_dim output_dim dtype sparse_grad
FullyConnected: data weight bias | num_hidden no_bias flatten
GridGenerator: data | transform_type target_shape
GroupNorm: data gamma beta | num_groups eps output_mean_var
IdentityAttachKLSparseReg: data | sparseness_target penalty momentum
InstanceNorm: data gamma beta | eps
L2Normalization: data | eps mode
LRN: data | alpha beta knorm nsize
LayerNorm: data gamma beta | axis eps output_mean_var
LeakyReLU: data gamma | act_type slope lower_bound upper_bound
LinearRegressionOutput: data label | grad_scale
MakeLoss: data | grad_scale valid_thresh normalization
make_loss: data |
Pad: data | mode pad_width constant_value
Pooling: data | kernel pool_type global_pool cudnn_off pooling_convention stride pad p_value
    count_include_pad layout
Pooling_v1: data | kernel pool_type global_pool pooling_convention stride pad
RNN: data parameters state state_cell sequence_length | state_size num_layers bidirectional mode p
    state_outputs projection_size lstm_state_clip_min lstm_state_clip_max lstm_state_clip_nan
    use_sequence_length
ROIPooling: data rois | pooled_size spatial_scale
Reshape: data | shape reverse target_shape keep_highest
SVMOutput: data label | margin regularization_coefficient use_linear
SequenceLast SequenceReverse: data sequence_length | use_sequence_length axis
SequenceMask: data sequence_length | use_sequence_length value axis
SliceChannel: data | num_outputs axis squeeze_axis
SoftmaxActivation: data | mode
SoftmaxOutput: data label | grad_scale ignore_label multi_output use_ignore preserve_shape
    normalization out_grad smooth_alpha
SpatialTransformer: data loc | target_shape transform_type sampler_type cudnn_off
SwapAxis: data | dim1 dim2
_arange _linspace: | start stop step repeat infer_range ctx dtype
_contrib_AdaptiveAvgPooling2D: data | output_size
_contrib_BilinearResize2D: data like | height width scale_height scale_width mode align_corners
_contrib_DeformableConvolution: data offset weight bias | kernel stride dilate pad num_filter
    num_group num_deformable_group workspace no_bias layout
_contrib_ModulatedDeformableConvolution: data offset mask weight bias | kernel stride dilate pad
    num_filter num_group num_deformable_group workspace no_bias im2col_step layout
_contrib_MultiBoxDetection: cls_prob loc_pred anchor | clip threshold background_id nms_threshold
    force_suppress variances nms_topk
_contrib_MultiBoxPrior: data | sizes ratios clip steps offsets
_contrib_MultiBoxTarget: anchor label cls_pred | overlap_threshold ignore_label
    negative_mining_ratio negative_mining_thresh minimum_negative_samples variances
_contrib_PSROIPooling: data rois | spatial_scale output_dim pooled_size group_size
_contrib_Proposal: cls_prob bbox_pred im_info | rpn_pre_nms_top_n rpn_post_nms_top_n threshold
    rpn_min_size scales ratios feature_stride output_score iou_loss
_contrib_ROIAlign: data rois | pooled_size spatial_scale sample_ratio position_sensitive aligned
_contrib_arange_like: data | start step repeat ctx axis
_contrib_bipartite_matching: data | is_ascend threshold topk
_contrib_boolean_mask: data index | axis
_contrib_box_decode: data anchors | std0 std1 std2 std3 clip format
_contrib_box_encode: samples matches anchors refs means stds |
_contrib_box_iou: lhs rhs | format
_contrib_box_nms: data | overlap_thresh valid_thresh topk coord_start score_index id_index
    background_id force_suppress in_format out_format
_contrib_gradientmultiplier _div_scalar _equal_scalar _greater_equal_scalar _greater_scalar
    _hypot_scalar _lesser_equal_scalar _lesser_scalar _logical_and_scalar _logical_or_scalar
    _logical_xor_scalar _maximum_scalar _minimum_scalar _minus_scalar _mod_scalar _mul_scalar
    _not_equal_scalar _plus_scalar _power_scalar _rdiv_scalar _rminus_scalar _rmod_scalar
    _rpower_scalar: data | scalar is_int
_contrib_index_array transpose: data | axes
_contrib_index_copy: old_tensor index_vector new_tensor |
_contrib_interleaved_matmul_encdec_qk: queries keys_values | heads
_contrib_interleaved_matmul_encdec_valatt: keys_values attention | heads
_contrib_interleaved_matmul_selfatt_qk: queries_keys_values | heads
_contrib_interleaved_matmul_selfatt_valatt: queries_keys_values attention | heads
_contrib_quadratic: data | a b c
_eye: | N M k ctx dtype
_full: | shape ctx dtype value
_image_crop: data | x y width height
_image_normalize: data | mean std
_image_resize: data | size keep_ratio interp
_linalg_extractdiag _linalg_makediag: A | offset
_linalg_gemm: A B C | transpose_a transpose_b alpha beta axis
_linalg_gemm2: A B | transpose_a transpose_b alpha axis
_linalg_sumlogdiag: A |
_linalg_syrk: A | transpose alpha
_linalg_trmm: A B | transpose rightside lower alpha
cumsum: a | axis dtype
_ones _zeros: | shape ctx dtype
_random_exponential: | lam shape ctx dtype
_random_exponential_like: data | lam
_random_normal: | loc scale shape ctx dtype
_random_normal_like: data | loc scale
_random_randint _random_uniform: | low high shape ctx dtype
_random_uniform_like: data | low high
_ravel_multi_index _unravel_index broadcast_to: data | shape
_sample_exponential: lam | shape dtype
_sample_multinomial: data | shape get_prob dtype
_sample_normal: mu sigma | shape dtype
_sample_uniform: low high | shape dtype
_slice_assign: lhs rhs | begin end step
_slice_assign_scalar: data | scalar begin end step
_split_v2: data | indices axis squeeze_axis sections
_square_sum max mean min nanprod nansum prod sum: data | axis keepdims exclude
argmax argmin: data | axis keepdims
argsort: data | axis is_ascend dtype
batch_dot dot: lhs rhs | transpose_a transpose_b forward_stype
batch_take: a indices |
broadcast_axis: data | axis size
broadcast_like: lhs rhs | lhs_axes rhs_axes
cast_storage: data | stype
clip: data | a_min a_max
depth_to_space space_to_depth: data | block_size
diag: data | k axis1 axis2
expand_dims reverse squeeze: data | axis
gather_nd: data indices |
hard_sigmoid: data | alpha beta
moments: data | axes keepdims
norm: data | ord axis out_dtype keepdims
one_hot: indices | depth on_value off_value dtype
pick: data index | axis keepdims mode
repeat: data | repeats axis
reshape_like: lhs rhs | lhs_begin lhs_end rhs_begin rhs_end
scatter_nd: data indices | shape
slice: data | begin end step
slice_axis: data | axis begin end
slice_like: data shape_like | axes
smooth_l1: data | scalar
softmax: data length | axis temperature dtype use_length
log_softmax: data | axis temperature dtype use_length
softmax_cross_entropy: data label |
sort: data | axis is_ascend
take: a indices | axis mode
tile: data | reps
topk: data | axis k ret_typ is_ascend dtype
where: condition x y |
"""


class Signature(NamedTuple):
    """An operator's parameters. `inputs` is None if only its row knows them."""

    inputs: tuple[str, ...] | None = None
    attributes: tuple[str, ...] = ()
    is_variadic: bool = False


def _parsed(text: str) -> Signature:
    if text.strip() == "*":
        return Signature(is_variadic=True)
    inputs, attributes = text.split("|")
    return Signature(tuple(inputs.split()), tuple(attributes.split()))


def _signatures() -> dict[str, Signature]:
    stated = {}
    for line in _TABLE.replace("\n    ", " ").strip().splitlines():
        names, text = line.split(":")
        stated.update(dict.fromkeys(names.split(), _parsed(text)))
    signatures = {}
    for row in gb.symbol.mxnet_operators():
        signature = Signature()
        for name in row:
            signature = signatures[name] = stated.get(name, signature)
    return signatures


SIGNATURES = _signatures()
"""Every operator of the table, by each of its names."""
