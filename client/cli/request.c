#include "client/cli/request.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "client/cli/tensor_json.h"

enum tensor_kind { INPUT, CONSTANT, INTERMEDIATE, OUTPUT };

struct builder {
    struct request *request;
    const char *folder;
    enum missing_data missing;
    // For a graph: each name's position in `tensors`.
    json_t *positions;
    armcld_tensor **tensors;
};

// Fills in `array->data`, unless it is missing and may be.
static bool load_data(const struct builder *builder, const char *name, json_t *object,
                      struct array *array)
{
    json_t *data = json_member(object, "data");
    if (data)
        return tensor_json_read_data(data, array);
    if (array->data || builder->missing == MISSING_IS_FINE)
        return true;
    if (builder->missing == MISSING_IS_ERROR)
        return fail(ARMCLD_ERROR_PARAM, "it has no data; give \"data\" or \"file\"");
    if (!array_check_size(array))
        return false;
    array_allocate(array);
    // Random image numbers would name no image.
    if (strcmp(name, "batch_index") != 0)
        array_randomize(array);
    return true;
}

static bool add_source(struct builder *builder, const char *name, json_t *object, bool constant,
                       armcld_tensor **tensor)
{
    struct request *request = builder->request;
    CLEANUP(array_free) struct array array = {0};
    bool has_shape;
    if (!tensor_json_describe(object, builder->folder, true, &array, &has_shape))
        return false;
    if (!has_shape)
        return fail(ARMCLD_ERROR_INPUT_SHAPE, "it has no shape");
    const json_t *choice = json_member(object, "constant");
    if (choice && !json_is_boolean(choice))
        return json_refuse(ARMCLD_ERROR_PARAM, "constant", choice, "true or false");

    if (!load_data(builder, name, object, &array) && !request->data_problem.code) {
        problem_prefix("tensor '%s'", name);
        request->data_problem = problem;
    }
    if (array.data && (choice ? json_is_true(choice) : constant)) {
        *tensor = armcld_graph_constant(request->graph, name, array.dtype, array.rank, array.dims,
                                        array.data, array_bytes(&array));
    } else {
        *tensor = armcld_graph_input(request->graph, name, array.dtype, array.rank, array.dims);
        request->inputs.items[request->inputs.count++] = array;
        array.data = NULL;
    }
    return true;
}

static bool add_result(struct builder *builder, const char *name, json_t *object,
                       armcld_tensor **tensor)
{
    struct array array;
    bool has_shape;
    if (!tensor_json_describe(object, builder->folder, false, &array, &has_shape))
        return false;
    *tensor = armcld_graph_tensor(builder->request->graph, name, array.dtype);
    // To all but `validate`, a shape beside expected data is part of the answer and not a claim.
    const bool is_answer = json_member(object, "data") && builder->missing != MISSING_IS_FINE;
    if (has_shape && !is_answer)
        armcld_tensor_set_shape(*tensor, array.rank, array.dims);
    return true;
}

static bool add_tensor(struct builder *builder, const char *name, json_t *object,
                       enum tensor_kind kind, armcld_tensor **tensor)
{
    const bool added = kind == INPUT || kind == CONSTANT
                           ? add_source(builder, name, object, kind == CONSTANT, tensor)
                           : add_result(builder, name, object, tensor);
    if (!added || !tensor_json_set_quantization(object, *tensor))
        return fail_in("tensor '%s'", name);
    if (kind == OUTPUT)
        armcld_graph_mark_output(builder->request->graph, *tensor);
    return true;
}

// An absent member gives NULL, which is an empty object to jansson.
static bool get_object(json_t *parent, const char *key, json_t **object)
{
    *object = json_member(parent, key);
    return !*object || json_is_object(*object) ||
           json_refuse(ARMCLD_ERROR_PARAM, key, *object, "an object");
}

static bool set_param(armcld_node *node, const char *name, json_t *value)
{
    double real;
    if (json_is_string(value) && !json_to_real(value, &real)) {
        armcld_node_set_enum(node, name, json_string_value(value));
        return true;
    }
    const size_t count = json_list_size(value);
    AUTO_FREE int64_t *integers = allocate(count, sizeof *integers);
    AUTO_FREE double *reals = allocate(count, sizeof *reals);
    bool all_integers = true;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_list_get(value, i);
        if (json_is_boolean(item))
            reals[i] = (double)(integers[i] = json_is_true(item));
        else if (json_to_real(item, &reals[i]))
            all_integers &= json_to_integer(item, &integers[i]);
        else
            return json_refuse(ARMCLD_ERROR_PARAM, name, value,
                               "a name, a number or a list of numbers");
    }
    if (all_integers)
        armcld_node_set_ints(node, name, count, integers);
    else
        armcld_node_set_floats(node, name, count, reals);
    return true;
}

static bool add_node(struct builder *builder, json_t *object, const char *name, armcld_node **node)
{
    json_t *op = json_member(object, "op"), *params, *value;
    if (!json_is_string(op))
        return json_refuse(ARMCLD_ERROR_GRAPH, "op", op, "the name of an operator");
    if (!get_object(object, "params", &params))
        return false;
    AUTO_FREE char *lower_case = format_text("%s", json_string_value(op));
    for (char *c = lower_case; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    *node = armcld_graph_node(builder->request->graph, lower_case);
    armcld_node_set_name(*node, name);
    const char *key;
    json_object_foreach(params, key, value)
    {
        if (!json_is_null(value) && !set_param(*node, key, value))
            return false;
    }
    return true;
}

static bool role_is_constant(const char *role)
{
    return strcmp(role, "weights") == 0 || strcmp(role, "bias") == 0 || strcmp(role, "b") == 0;
}

// In a single operator a port holds its tensor. In a graph it holds the tensor's name.
static bool resolve_port(struct builder *builder, const char *role, json_t *port, size_t index,
                         bool is_input, armcld_tensor **tensor)
{
    json_t *item = json_list_get(port, index);
    if (!builder->positions) {
        AUTO_FREE char *name =
            json_is_array(port) ? format_text("%s[%zu]", role, index) : format_text("%s", role);
        const enum tensor_kind source = role_is_constant(role) ? CONSTANT : INPUT;
        return add_tensor(builder, name, item, is_input ? source : OUTPUT, tensor);
    }
    const json_t *position =
        json_is_string(item) ? json_object_get(builder->positions, json_string_value(item)) : NULL;
    if (!position)
        return json_refuse(ARMCLD_ERROR_GRAPH, role, item,
                           "a name from inputs, constants, tensors or outputs");
    *tensor = builder->tensors[json_integer_value(position)];
    return true;
}

static bool add_ports(struct builder *builder, json_t *object, armcld_node *node, bool is_input)
{
    json_t *ports, *port;
    const char *role;
    if (!get_object(object, is_input ? "inputs" : "outputs", &ports))
        return false;
    json_object_foreach(ports, role, port)
    {
        for (size_t i = 0; !json_is_null(port) && i < json_list_size(port); i++) {
            armcld_tensor *tensor = NULL;
            if (!resolve_port(builder, role, port, i, is_input, &tensor))
                return false;
            (is_input ? armcld_node_add_input : armcld_node_add_output)(node, role, tensor);
        }
    }
    return true;
}

static bool add_operator(struct builder *builder, json_t *object, const char *name)
{
    armcld_node *node = NULL;
    return add_node(builder, object, name, &node) && add_ports(builder, object, node, true) &&
           add_ports(builder, object, node, false);
}

static const char *const tensor_groups[] = {
    [INPUT] = "inputs", [CONSTANT] = "constants", [INTERMEDIATE] = "tensors", [OUTPUT] = "outputs"};

static bool add_group(struct builder *builder, json_t *json, enum tensor_kind kind)
{
    json_t *group, *object;
    const char *name;
    if (!get_object(json, tensor_groups[kind], &group))
        return false;
    json_object_foreach(group, name, object)
    {
        const size_t position = json_object_size(builder->positions);
        if (json_object_get(builder->positions, name))
            return fail(ARMCLD_ERROR_GRAPH, "two tensors are named '%s'", name);
        json_object_set_new(builder->positions, name, json_integer((json_int_t)position));
        if (!add_tensor(builder, name, object, kind, &builder->tensors[position]))
            return false;
    }
    return true;
}

static bool add_graph(struct builder *builder, json_t *json, json_t *nodes)
{
    static const char *const keys[] = {"name", "op", "params", "inputs", "outputs", NULL};
    if (!json_is_array(nodes) || json_member(json, "op"))
        return fail(ARMCLD_ERROR_GRAPH, "a request has either an op or a list of nodes");
    for (enum tensor_kind kind = INPUT; kind <= OUTPUT; kind++)
        if (!add_group(builder, json, kind))
            return false;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        const char *name = json_string_value(json_member(node, "name"));
        if (!json_check_keys(node, keys) || !add_operator(builder, node, name))
            return name ? fail_in("node '%s'", name) : fail_in("node %zu", i);
    }
    return true;
}

static size_t count_tensors(json_t *json)
{
    size_t count = 0;
    const char *name;
    json_t *member;
    for (size_t i = 0; i < COUNT_OF(tensor_groups); i++) {
        json_object_foreach(json_object_get(json, tensor_groups[i]), name, member)
        {
            count += json_array_size(member) + 1;
        }
    }
    return count;
}

// Other members are notes, and are ignored. Ignoring misspelt parameters would give a wrong answer.
static bool check_params_spelling(json_t *json)
{
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value)
    {
        if (strncasecmp(key, "par", 3) == 0 && strcmp(key, "params") != 0 && json_is_object(value))
            return fail(ARMCLD_ERROR_PARAM, "unknown member '%s'; parameters go in 'params'", key);
    }
    return true;
}

bool request_build(struct request *request, json_t *json, const char *folder,
                   enum missing_data missing)
{
    const size_t count = count_tensors(json);
    *request = (struct request){.graph = armcld_graph_new(),
                                .inputs.items = allocate(count, sizeof(struct array))};
    if (!json_is_object(json))
        return json_refuse(ARMCLD_ERROR_FILE, "the request", json, "a JSON object");

    json_t *nodes = json_member(json, "nodes");
    json_auto_t *positions = nodes ? json_object() : NULL;
    AUTO_FREE armcld_tensor **tensors = allocate(count, sizeof(void *));
    struct builder builder = {request, folder, missing, positions, tensors};
    const bool built = check_params_spelling(json) && (nodes ? add_graph(&builder, json, nodes)
                                                             : add_operator(&builder, json, NULL));
    return check(armcld_graph_error(request->graph)) && built;
}

bool request_check_data(const struct request *request)
{
    if (request->data_problem.code)
        problem = request->data_problem;
    return !request->data_problem.code;
}

void request_free(struct request *request)
{
    arrays_free(&request->inputs);
    armcld_graph_free(request->graph);
}
