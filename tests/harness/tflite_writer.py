"""Writes small .tflite files, sound or not, without TensorFlow or the flatbuffers package.

    model = Model()
    x = model.input([1, 4], np.int8, scale=0.5, zero_point=3)
    y = model.output([1, 4], np.int8, scale=1 / 256, zero_point=-128)
    model.operator("SOFTMAX", [x], [y], beta=1.0)
    data = model.serialize()

Options have the schema's names. An array among an operator's inputs becomes a constant.
"""

import re
import struct

import numpy as np

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
OMITTED = -1

TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "bool": 6,
    "int16": 7,
    "int8": 9,
    "float64": 10,
    "uint32": 15,
    "uint16": 16,
}

# Each field of the options is name:format, with a format of the struct module or [ for a vector.
ACTIVATION = "fused_activation_function:b"
WINDOW = "padding:b stride_w:i stride_h:i"
DILATION = "dilation_w_factor:i dilation_h_factor:i"
POOL = f"{WINDOW} filter_width:i filter_height:i {ACTIVATION}"
RESIZE = "align_corners:? half_pixel_centers:?"
MASKS = "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:?"

WITHOUT_OPTIONS = """
    DEQUANTIZE:6 EMBEDDING_LOOKUP:7 FLOOR:8 LOGISTIC:14 RELU:19 RELU_N1_TO_1:20 RELU6:21 TANH:28
    PAD:34 BATCH_TO_SPACE_ND:37 SPACE_TO_BATCH_ND:38 TRANSPOSE:39 EXP:47 TOPK_V2:48 LOG_SOFTMAX:50
    CAST:53 PRELU:54 MAXIMUM:55 MINIMUM:57 LESS:58 NEG:59 PADV2:60 GREATER:61 GREATER_EQUAL:62
    LESS_EQUAL:63 SELECT:64 SLICE:65 SIN:66 TILE:69 EXPAND_DIMS:70 EQUAL:71 NOT_EQUAL:72 LOG:73
    SQRT:75 RSQRT:76 POW:78 LOGICAL_OR:84 LOGICAL_AND:86 LOGICAL_NOT:87 FLOOR_DIV:90 SQUARE:92
    ZEROS_LIKE:93 FILL:94 FLOOR_MOD:95 RANGE:96 SQUARED_DIFFERENCE:99 ABS:101 CEIL:104
    REVERSE_V2:105 ADD_N:106 GATHER_ND:107 COS:108 WHERE:109 RANK:110 ELU:111 QUANTIZE:114
    ROUND:116 HARD_SWISH:117 WHILE:119 NON_MAX_SUPPRESSION_V4:120 NON_MAX_SUPPRESSION_V5:121
    SCATTER_ND:122 SELECT_V2:123 DENSIFY:124 CUMSUM:128 BROADCAST_TO:130 RFFT2D:131
    BROADCAST_ARGS:145 RELU_0_TO_1:152 SIGN:158
"""
# name: (builtin code, options type, options)
BUILTINS = {
    **{name: (int(code), 0, "") for name, code in re.findall(r"(\w+):(\d+)", WITHOUT_OPTIONS)},
    "ADD": (0, 11, ACTIVATION),
    "AVERAGE_POOL_2D": (1, 5, POOL),
    "CONCATENATION": (2, 10, f"axis:i {ACTIVATION}"),
    "CONV_2D": (3, 1, f"{WINDOW} {ACTIVATION} {DILATION}"),
    "DEPTHWISE_CONV_2D": (4, 2, f"{WINDOW} depth_multiplier:i {ACTIVATION} {DILATION}"),
    "DEPTH_TO_SPACE": (5, 94, "block_size:i"),
    "FULLY_CONNECTED": (9, 8, f"{ACTIVATION} weights_format:b keep_num_dims:?"),
    "L2_NORMALIZATION": (11, 12, ACTIVATION),
    "MAX_POOL_2D": (17, 5, POOL),
    "MUL": (18, 21, ACTIVATION),
    "RESHAPE": (22, 17, "new_shape:["),
    "RESIZE_BILINEAR": (23, 15, f"new_height:i new_width:i {RESIZE}"),
    "SOFTMAX": (25, 9, "beta:f"),
    "SPACE_TO_DEPTH": (26, 19, "block_size:i"),
    "GATHER": (36, 23, "axis:i batch_dims:i"),
    "MEAN": (40, 27, "keep_dims:?"),
    "SUB": (41, 28, ACTIVATION),
    "DIV": (42, 29, ACTIVATION),
    "SQUEEZE": (43, 30, "squeeze_dims:["),
    "STRIDED_SLICE": (45, 32, MASKS),
    "SPLIT": (49, 35, "num_splits:i"),
    "ARG_MAX": (56, 40, "output_type:b"),
    "TRANSPOSE_CONV": (67, 49, f"{WINDOW} {ACTIVATION}"),
    "SUM": (74, 27, "keep_dims:?"),
    "SHAPE": (77, 55, "out_type:b"),
    "ARG_MIN": (79, 57, "output_type:b"),
    "REDUCE_PROD": (81, 27, "keep_dims:?"),
    "REDUCE_MAX": (82, 27, "keep_dims:?"),
    "PACK": (83, 59, "values_count:i axis:i"),
    "ONE_HOT": (85, 61, "axis:i"),
    "UNPACK": (88, 64, "num:i axis:i"),
    "REDUCE_MIN": (89, 27, "keep_dims:?"),
    "REDUCE_ANY": (91, 27, "keep_dims:?"),
    "RESIZE_NEAREST_NEIGHBOR": (97, 74, RESIZE),
    "LEAKY_RELU": (98, 75, "alpha:f"),
    "MIRROR_PAD": (100, 77, "mode:b"),
    "SPLIT_V": (102, 79, "num_splits:i"),
    "BATCH_MATMUL": (126, 101, "adj_x:? adj_y:?"),
    "REDUCE_ALL": (140, 27, "keep_dims:?"),
    "GELU": (150, 116, "approximate:?"),
}
CUSTOM = 32


def flatbuffer(root):
    """A table is a dict by field number, a scalar (format, value), a vector an array or a list."""
    out = bytearray(b"\0\0\0\0TFL3")

    def align(alignment, header=0):
        out.extend(bytes(-(len(out) + header) % alignment))

    def link(reference, value):
        struct.pack_into("<I", out, reference, write(value) - reference)

    def write_table(table):
        fields = {number: value for number, value in table.items() if value is not None}
        offsets = [0] * (max(fields, default=-1) + 1)
        for slot, number in enumerate(fields):
            offsets[number] = 8 + 8 * slot
        align(2)
        vtable = len(out)
        out.extend(struct.pack("<2H", 4 + 2 * len(offsets), 8 + 8 * len(fields)))
        out.extend(struct.pack(f"<{len(offsets)}H", *offsets))
        align(8)
        start = len(out)
        out.extend(struct.pack("<i4x", start - vtable) + bytes(8 * len(fields)))
        for number, value in fields.items():
            if isinstance(value, tuple):
                struct.pack_into("<" + value[0], out, start + offsets[number], value[1])
            else:
                link(start + offsets[number], value)
        return start

    def write(value):
        if isinstance(value, dict):
            return write_table(value)
        if isinstance(value, str):
            value = value.encode()
        align(16 if isinstance(value, (bytes, np.ndarray)) else 4, header=4)
        start = len(out)
        out.extend(struct.pack("<I", len(value)))
        if isinstance(value, list):
            out.extend(bytes(4 * len(value)))
            for index, item in enumerate(value):
                link(start + 4 + 4 * index, item)
        else:
            out.extend(value + b"\0" if isinstance(value, bytes) else value.tobytes())
        return start

    link(0, root)
    return bytes(out)


def flexbuffer(options):
    """A FlexBuffers map of integers, reals and Booleans, four bytes wide."""
    out = bytearray()
    keys = sorted(options)
    positions = []
    for key in keys:
        positions.append(len(out))
        out.extend(key.encode() + b"\0")
    out.extend(bytes(-len(out) % 4) + struct.pack("<I", len(keys)))
    key_vector = len(out)
    for position in positions:
        out.extend(struct.pack("<I", len(out) - position))
    out.extend(struct.pack("<3I", len(out) - key_vector, 4, len(keys)))
    values = len(out)
    kinds = [{bool: ("I", 26), int: ("i", 1), float: ("f", 3)}[type(options[key])] for key in keys]
    for key, (form, _) in zip(keys, kinds, strict=True):
        out.extend(struct.pack("<" + form, options[key]))
    out.extend(tag << 2 | 2 for _, tag in kinds)
    out.extend(bytes(-len(out) % 4))
    out.extend(struct.pack("<IBB", len(out) - values, 9 << 2 | 2, 4))
    return bytes(out)


def ints(values):
    return np.array(values, np.int32).reshape(-1)


class Model:
    """`tensors`, `operators`, `codes` and `buffers` hold tables, which a test may alter."""

    def __init__(self):
        self.tensors, self.operators, self.codes = [], [], []
        self.buffers = [{}]
        self.other_subgraphs = []
        self.inputs, self.outputs = [], []

    def tensor(self, shape, dtype, scale=None, zero_point=0, axis=0, name=None, signature=None):
        table = {
            0: ints(shape),
            1: ("b", TYPES[np.dtype(dtype).name]),
            3: f"t{len(self.tensors)}" if name is None else name,
            7: None if signature is None else ints(signature),
        }
        if scale is not None:
            scales = np.array(scale, np.float32).reshape(-1)
            zero_points = np.zeros(len(scales), np.int64) + zero_point
            table[4] = {2: scales, 3: zero_points, 6: ("i", axis)}
        self.tensors.append(table)
        return len(self.tensors) - 1

    def input(self, *args, **kwargs):
        self.inputs.append(self.tensor(*args, **kwargs))
        return self.inputs[-1]

    def output(self, *args, **kwargs):
        self.outputs.append(self.tensor(*args, **kwargs))
        return self.outputs[-1]

    def constant(self, data, **kwargs):
        index = self.tensor(data.shape, data.dtype, **kwargs)
        self.tensors[index][2] = ("I", len(self.buffers))
        self.buffers.append({0: data.tobytes()})
        return index

    def sparse_constant(self, data, block, index_type=np.int32, **kwargs):
        """Keeps the runs of `block` elements along the last axis that are not all zero."""
        runs = data.reshape(-1, data.shape[-1] // block, block)
        kept = runs.any(-1)
        levels = [{0: ("b", 0), 1: ("i", size)} for size in (*data.shape, block)]
        kind = ("B", [np.int32, np.uint16, np.uint8].index(index_type) + 1)
        lists = np.append(0, kept.sum(1).cumsum()), kept.nonzero()[1]
        segments, indices = ({0: values.astype(index_type)} for values in lists)
        levels[-2] = {0: ("b", 1), 2: kind, 3: segments, 4: kind, 5: indices}
        index = self.constant(runs[kept], **kwargs)
        self.tensors[index][0] = ints(data.shape)
        self.tensors[index][6] = {
            0: ints(range(data.ndim + 1)),
            1: ints([data.ndim - 1]),
            2: levels,
        }
        return index

    def operator(self, op, inputs, outputs, /, **options):
        """A name that is not in BUILTINS is a custom operator, with its options in a flexbuffer."""
        inputs = [self.constant(i) if isinstance(i, np.ndarray) else i for i in inputs]
        code, options_type, layout = BUILTINS.get(op, (CUSTOM, 0, ""))
        entry = {0: ("b", min(code, 127)), 1: op if code == CUSTOM else None, 3: ("i", code)}
        entry[2] = ("i", 2 if op == "BROADCAST_TO" else 1)  # its versions start at 2
        if entry not in self.codes:
            self.codes.append(entry)
        table = {0: ("I", self.codes.index(entry)), 1: ints(inputs), 2: ints(outputs)}
        if code == CUSTOM:
            table[5] = flexbuffer(options)
        elif options:
            fields = dict(field.split(":") for field in layout.split())
            table[3] = ("B", options_type)
            table[4] = {
                list(fields).index(key): ints(value) if fields[key] == "[" else (fields[key], value)
                for key, value in options.items()
            }
        self.operators.append(table)
        return table

    def serialize(self):
        subgraph = {0: self.tensors, 1: ints(self.inputs), 2: ints(self.outputs), 3: self.operators}
        subgraphs = [subgraph, *self.other_subgraphs]
        return flatbuffer({0: ("I", 3), 1: self.codes, 2: subgraphs, 4: self.buffers})
