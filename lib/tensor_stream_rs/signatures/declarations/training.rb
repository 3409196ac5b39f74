# frozen_string_literal: true

module TensorStreamRs
  # Declares the parameters of the functions for optimizers, learning rates and checkpoints.
  # ../signature.rb and ../parameter.rb explain the syntax.
  module Signatures
    declare "Optimizers", <<~TEXT
      Train::GradientDescentOptimizer.new(learning_rate; use_locking = false, name = "GradientDescent")
      Train::MomentumOptimizer.new(learning_rate, momentum;
        use_locking = false, name = "momentum", use_nesterov = false)
      Train::AdamOptimizer.new(learning_rate = 0.001, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
        use_locking = false, name = "Adam", lazy: false)
      Train::AdamWOptimizer.new(learning_rate = 0.001, weight_decay = 0.01, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
        ~use_locking, name = "AdamW", exclude: nil, !lazy: false)
      Train::AdagradOptimizer.new(learning_rate, initial_accumulator_value = 0.1; use_locking = false, name = "Adagrad")
      Train::AdadeltaOptimizer.new(learning_rate = 0.001, rho = 0.95, epsilon = 1e-8;
        use_locking = false, name = "Adadelta")
      Train::RMSPropOptimizer.new(learning_rate, decay = 0.9, momentum = 0.0, epsilon = 1e-10;
        use_locking = false, centered = false, name = "RMSProp")
      train.GradientDescentOptimizer = Train::GradientDescentOptimizer.new
      train.MomentumOptimizer = Train::MomentumOptimizer.new
      train.AdamOptimizer = Train::AdamOptimizer.new
      train.AdamWOptimizer = Train::AdamWOptimizer.new
      train.AdagradOptimizer = Train::AdagradOptimizer.new
      train.AdadeltaOptimizer = Train::AdadeltaOptimizer.new
      train.RMSPropOptimizer = Train::RMSPropOptimizer.new
      Train::Optimizer#minimize(loss; global_step = nil, var_list = nil, ~gate_gradients, ~aggregation_method,
        ~colocate_gradients_with_ops, name = nil, grad_loss = nil)
      Train::Optimizer#compute_gradients(loss;
        var_list = nil, ~gate_gradients, ~aggregation_method, ~colocate_gradients_with_ops, grad_loss = nil)
      Train::Optimizer#apply_gradients(grads_and_vars; global_step = nil, name = nil)
    TEXT

    declare "Steps and learning rates", <<~TEXT
      train.create_global_step(graph = nil)
      train.get_global_step(graph = nil)
      train.get_or_create_global_step(graph = nil)
      train.exponential_decay(learning_rate, global_step, decay_steps, decay_rate; staircase = false, name = nil)
      train.cosine_decay(learning_rate, global_step, decay_steps; alpha = 0.0, name = nil)
      train.polynomial_decay(learning_rate, global_step, decay_steps;
        end_learning_rate = 0.0001, power = 1.0, cycle = false, name = nil)
      train.piecewise_constant(x, boundaries, values; name = nil)
      train.piecewise_constant_decay = train.piecewise_constant
    TEXT

    declare "Checkpoints", <<~TEXT
      Train::Saver.new(var_list = nil; !reshape = false, ~sharded, max_to_keep = nil,
        !keep_checkpoint_every_n_hours = nil, ~name)
      train.Saver = Train::Saver.new
      Train::Saver#save(sess, save_path; global_step = nil, ~latest_filename, ~meta_graph_suffix,
        write_meta_graph = true, ~write_state, ~strip_default_attrs, format: :yaml)
      Train::Saver#restore(sess, save_path; step: nil, strict: true)
      train.latest_checkpoint(checkpoint_dir)
      train.write_graph(graph_or_graph_def, logdir, name; as_text = true, serializer: :yaml)
    TEXT
  end
end
