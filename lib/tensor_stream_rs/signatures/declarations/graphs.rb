# frozen_string_literal: true

module TensorStreamRs
  # Declares the parameters of the functions for graphs, variables and sources of values.
  # ../signature.rb and ../parameter.rb explain the syntax.
  module Signatures
    declare "Graphs and sessions", <<~TEXT
      graph()
      Graph = graph
      get_default_graph()
      reset_default_graph()
      session(evaluator|target = nil; graph = nil, ~config, log_device_placement: false, profile_enabled: false,
        thread_pool_class: ...)
      Session = session
      Tensor#eval(; feed_dict = nil, session = nil, as: nil, log_intermediates: false)
      Operation#run(; feed_dict = nil, session = nil, as: nil, log_intermediates: false)
      name_scope(name, default_name = nil; values = nil, default: nil)
      device(device_name_or_function)
      colocate_with(op; ignore_existing = false)
      list_local_devices()
      add_to_collection(name, value)
      get_collection(key, scope = nil)
      enable_eager_execution()
      disable_eager_execution()
      add_check_numerics_ops()
      gradients(ys, xs; grad_ys = nil, name = "gradients", ~colocate_gradients_with_ops, ~gate_gradients,
        ~aggregation_method, stop_gradients = nil, unconnected_gradients = "zero")
      stop_gradient(input; name = nil)
    TEXT

    declare "Control", <<~TEXT
      cond(pred, true_fn|fn1, false_fn|fn2; ~strict, name = nil)
      case(pred_fn_pairs = nil; default = nil, exclusive = nil, strict = nil, name = nil)
      while_loop(cond, body, loop_vars; ~shape_invariants, ~parallel_iterations, back_prop = true, ~swap_memory,
        name = nil, maximum_iterations = nil, ~return_same_structure)
      scan(fn, elems; initializer = nil, ~parallel_iterations, back_prop = true, ~swap_memory, ~infer_shape,
        reverse = false, name = nil)
      map_fn(fn, elems; dtype|fn_output_signature = nil, ~parallel_iterations, back_prop = true, ~swap_memory,
        ~infer_shape, name = nil)
      control_dependencies(control_inputs)
      group(*inputs; name: nil)
      no_op(; name = nil)
      identity(input; name = nil)
      assert_equal(x, y; data = nil, summarize = nil, message = nil, name = nil)
      check_numerics(tensor, message; name = nil)
      print(input_|input, data; message = nil, !first_n = nil, ~summarize, name = nil)
      Print = print
    TEXT

    declare "Variables", <<~TEXT
      variable(initial_value|value; trainable = true, collections = nil, ~validate_shape, ~caching_device, name = nil,
        !variable_def = nil, dtype = nil, initializer: nil, graph: nil)
      Variable = variable
      get_variable(name; shape = nil, dtype = nil, initializer = nil, !regularizer = nil, trainable = true,
        collections = nil, ~caching_device, !partitioner = nil, ~validate_shape, ~use_resource)
      variable_scope(name_or_scope = nil, default_name = nil; ~values, initializer = nil, !regularizer = nil,
        ~caching_device, !partitioner = nil, !custom_getter = nil, reuse = nil)
      get_variable_scope()
      global_variables(scope = nil)
      trainable_variables(scope = nil)
      global_variables_initializer()
      initialize_all_variables = global_variables_initializer
      variables_initializer(var_list; name = "init")
      assign(ref, value; ~validate_shape, ~use_locking, name = nil)
      assign_add(ref, value; ~use_locking, name = nil)
      assign_sub(ref, value; ~use_locking, name = nil)
      Variable#assign(value; use_locking = false, name = nil)
      Variable#assign_add(delta; ~use_locking, name = nil)
      Variable#assign_sub(delta; ~use_locking, name = nil)
      scatter_update(ref, indices, updates; ~use_locking, name = nil)
      scatter_add(ref, indices, updates; ~use_locking, name = nil)
      scatter_sub(ref, indices, updates; ~use_locking, name = nil)
    TEXT

    declare "Initializers", <<~TEXT
      zeros_initializer(; dtype = :float32)
      ones_initializer(; dtype = :float32)
      constant_initializer(value = 0; dtype = nil, verify_shape = false)
      random_uniform_initializer(; minval = 0, maxval = 1, seed = nil, dtype = nil)
      random_normal_initializer(; mean = 0.0, stddev = 1.0, seed = nil, dtype = nil)
      truncated_normal_initializer(; mean = 0.0, stddev = 1.0, seed = nil, dtype = nil)
      glorot_uniform_initializer(; seed = nil, dtype = nil)
      glorot_normal_initializer(; seed = nil, dtype = nil)
      variance_scaling_initializer(; scale = 1.0, mode = "fan_in", distribution = "truncated_normal", seed = nil,
        dtype = nil)
      orthogonal_initializer(; gain = 1.0, seed = nil, dtype = nil)
    TEXT

    declare "Sources", <<~TEXT
      placeholder(dtype; shape = nil, name = nil)
      placeholder_with_default(input, shape; name = nil)
      constant(value; dtype = nil, shape = nil, name = "Const", !verify_shape = false, internal: false)
      convert_to_tensor(value; dtype = nil, name = nil)
      zeros(shape; dtype = :float32, name = nil)
      ones(shape; dtype = :float32, name = nil)
      zeros_like(tensor; dtype = nil, name = nil, ~optimize)
      ones_like(tensor; dtype = nil, name = nil, ~optimize)
      fill(dims, value; name = nil)
      eye(num_rows; num_columns = nil, batch_shape = nil, dtype = :float32, name = nil)
      range(start = 0, limit = nil, delta = 1; dtype = nil, name = "range", output_type: :int32)
      linspace(start, stop, num; name = nil, !axis = 0)
      meshgrid(*args; indexing: "xy", name: nil)
      one_hot(indices, depth; on_value = nil, off_value = nil, axis = nil, dtype = nil, name = nil)
      sequence_mask(lengths; maxlen = nil, dtype = :boolean, name = nil)
    TEXT

    declare "Random numbers", <<~TEXT
      set_random_seed(seed)
      random_uniform(shape; minval = 0, maxval = 1, dtype = :float32, seed = nil, name = nil)
      random_normal(shape; mean = 0.0, stddev = 1.0, dtype = :float32, seed = nil, name = nil)
      truncated_normal(shape; mean = 0.0, stddev = 1.0, dtype = :float32, seed = nil, name = nil,
        pre_gen_table_size: nil)
      multinomial(logits, num_samples; seed = nil, name = nil, output_dtype = :int64)
      random_shuffle(value; seed = nil, name = nil)
      random_crop(value, size; seed = nil, name = nil)
      random.set_random_seed = set_random_seed
      random.uniform = random_uniform
      random.normal = random_normal
      random.truncated_normal = truncated_normal
      random.shuffle = random_shuffle
    TEXT
  end
end
