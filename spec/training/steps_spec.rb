# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a Trainer's steps" do
  include_context "with trainers"

  describe "that are not finite" do
    def new_net = sequential(dense(3), layers::BatchNorm.new, dense(1))

    [1, 2].each do |accumulate|
      it "leave the weights, the averages and the optimizer as they were, with accumulate: #{accumulate}" do
        own = trainer(new_net, :mse, accumulate:)
        twin = trainer(new_net, :mse, accumulate:)
        poisoned = [[1.0, 1.0], [0.0, 1.0], [1.0, 0.0], [nan, 1.0]]
        2.times { fit(twin, x, line) }

        fit(own, x, line)
        expect { fit(own, poisoned, [0.0] * 4, batch_size: 4 / accumulate) }
          .to refusal("the loss is NaN", "x holds a NaN or an infinity in row 3")
        fit(own, x, line)

        expect(values_of(own.net)).to eq(values_of(twin.net))
      end
    end

    it "include one whose loss is finite, but whose gradient is not" do
      own = trainer(exact_line, ->(y, outputs) { tf.sqrt(tf.reduce_mean(tf.square(outputs - y))) })

      expect { fit(own, [[1.0, 0.0]], [[2.0]]) }.to refusal("the gradient is not finite at step 1")
      expect(own.predict([[1.0, 0.0]])).to eq([[2.0]])
    end

    it "include one whose gradient would overflow the optimizer's squares" do
      own = trainer(exact_line, :mae)

      expect { fit(own, [[1e25, 0.0]], [0.0]) }.to refusal("the gradient is not finite")
    end

    it "include one whose schedule gives NaN" do
      own = trainer(exact_line, :mse, schedule: ->(_step, _steps) { nan })

      expect { fit(own, x, sides) }.to refusal("the learning rate is NaN")
      expect(own.predict([[1.0, 0.0]])).to eq([[2.0]])
    end

    it "are reported if the optimizer itself makes the NaN" do
      own = trainer(exact_line, :mse, optimizer: tf.train.AdamOptimizer(0.1, 0.9, 0.999, 0.0))

      expect { fit(own, [[1.0, 0.0]], [0.0]) }.to refusal("the optimizer has made kernel NaN")
    end

    it "do not come of NaN beyond lengths:" do
      reader = custom_layer(lstm: layers::LSTM.new(1)) do |inputs|
        @lstm.call(inputs[:steps], lengths: inputs[:lengths])
      end
      inputs = {steps: [[[1.0], [nan]], [[1.0], [2.0]]], lengths: [1, 2]}
      history = fit(trainer(reader, :mse), inputs, [0.0, 1.0], epochs: 2, validation: [inputs, [0.0, 1.0]])

      expect(history.last.values).to all(be_finite)
    end
  end

  it "follow learning_rate= between two fits" do
    net = dense(1, bias: false).load_weights({"kernel" => [[1.0]]})
    optimizer = sgd(0.1)
    own = trainer(net, :mse, optimizer:)
    fit(own, [[1.0]], [0.0])
    optimizer.learning_rate = 0.25
    fit(own, [[1.0]], [0.0])

    expect(net.weights["kernel"].to_a).to be_near([[0.8 * 0.5]])
  end

  it "follow a learning rate that a lambda builds, and then another" do
    net = dense(1, bias: false).load_weights({"kernel" => [[1.0]]})
    optimizer = sgd(-> { tf.constant(0.1) })
    own = trainer(net, :mse, optimizer:)
    fit(own, [[1.0]], [0.0])
    optimizer.learning_rate = -> { tf.constant(0.25) }
    fit(own, [[1.0]], [0.0])

    expect(net.weights["kernel"].to_a).to be_near([[0.8 * 0.5]])
  end

  it "leave alone a step that the same optimizer has in a hand-built graph" do
    optimizer = sgd(0.25)
    weight = tf.variable(1.0)
    step = optimizer.minimize(weight * weight)
    fit(trainer(dense(1), :mse, optimizer:, warmup: 5), x, line)
    tf.global_variables_initializer.run
    step.run

    expect(weight.eval).to eq(0.5)
  end

  describe "after fit's block" do
    let(:net) { sequential(dense(4), dense(1)) }

    def kernels_by_epoch(&block)
      kernels = []
      fit(trainer(net, :mse), x, line, epochs: 2) do |epoch|
        block.call if epoch == 1
        kernels << net.weights["0/kernel"]
      end
      kernels
    end

    it "skip a layer that it froze" do
      first, second = kernels_by_epoch { net[0].trainable = false }
      expect(second).to eq(first)
    end

    it "train a layer that it thawed" do
      net[0].trainable = false
      first, second = kernels_by_epoch { net[0].trainable = true }
      expect(second).not_to eq(first)
    end
  end

  it "are refused, before any is taken, for a net that makes a layer anew in each call" do
    forgetful = custom_layer { |rows| (@dense = TensorStream.layers::Dense.new(1)).call(rows) }

    expect { fit(trainer(forgetful, :mse), x, line) }.to refusal("replaces the layer of dense/kernel on every call")
  end

  it "train a net that remembers its variable" do
    scaled = custom_layer { |rows| TensorStream.matmul(rows, @kernel ||= weight(:kernel, [2, 1])) }
    own = trainer(scaled, :mse)
    fit(own, x, line, epochs: 80)

    expect(own.predict([[1.0, 0.0]])).to be_near([[2.0]], 0.05)
  end

  it "keep a batch norm's variance when the last batch has one row" do
    net = sequential(layers::BatchNorm.new, dense(1))
    rows = (0..32).map { |number| [number.to_f] }
    fit(trainer(net, :mse), rows, rows, epochs: 60)

    expect(net.weights["0/moving_variance"].to_a).to be_near([93.5], 10)
  end

  describe "after an interrupt" do
    # Runs the block, and gives the number of nodes that it built. Raises Interrupt at the node `interrupt_at`.
    def count_nodes(interrupt_at: nil, &block)
      built = 0
      trace = TracePoint.new(:call) do |point|
        next unless point.method_id == :add_node

        built += 1
        raise Interrupt if built == interrupt_at
      end
      trace.enable(&block)
      built
    end

    it "can be taken, wherever the building of the first step broke off" do
      whole = trainer(dense(1), :mse)
      nodes = count_nodes { fit(whole, x, line) }

      (1..nodes).step(nodes / 15) do |moment|
        own = trainer(dense(1), :mse)
        expect { count_nodes(interrupt_at: moment) { fit(own, x, line) } }.to raise_error(Interrupt)
        expect(fit(own, x, line, epochs: 30).last[:loss]).to be < 0.05
      end
    end
  end

  describe "for a table" do
    let(:ids) { [[1, 1], [2, 1], [3, 4], [1, 3]] }

    # A dense term in the gradient forces the same sums onto the whole table.
    def table_after_fit(dense_gradient:, batch_size: 4, **options)
      words = layers::Embedding.new(6, 2).load_weights({"embeddings" => Array.new(6) { |row| [row - 2.0, 1.0] }})
      net = custom_layer(words:) do |rows|
        sums = TensorStream.reduce_sum(@words.call(rows), [1, 2])
        dense_gradient ? sums + 0 * TensorStream.reduce_sum(TensorStream.sin(@words.table)) : sums
      end
      own = trainer(net, :mse, optimizer: tf.train.MomentumOptimizer(0.1, 0.5), **options)
      fit(own, ids, [9.0, 0.0, 1.0, -7.0], epochs: 2, batch_size:)
      words.weights["embeddings"].to_a
    end

    [{clip_norm: 1.0}, {clip_value: 3.0}, {clip_norm: 2.0, clip_value: 3.0}].each do |limits|
      it "clip the sum for each row with #{limits}, as for a dense gradient" do
        expect(table_after_fit(dense_gradient: false, **limits))
          .to be_near(table_after_fit(dense_gradient: true, **limits))
      end
    end

    it "accumulate to one large batch" do
      expect(table_after_fit(dense_gradient: false, batch_size: 1, accumulate: 4, clip_norm: 1.0))
        .to be_near(table_after_fit(dense_gradient: true, clip_norm: 1.0))
    end

    [{clip_norm: 1.0}, {clip_value: 1.0}, {accumulate: 2, clip_norm: 1.0}].each do |options|
      it "update only its rows with #{options}" do
        net = sequential(layers::Embedding.new(50, 4), layers::GlobalAvgPool.new, dense(1))
        own = trainer(net, :mse, optimizer: sgd(0.1), **options)
        profile = TensorStreamRs.profile { fit(own, ids, [0.0] * 4, batch_size: 2) }

        expect(profile.rows.map { |row| row.step.kernel }).to include("sparse_gradient_descent")
      end
    end
  end

  it "work with lazy Adam in a graph that also gathers from something that is no variable" do
    table = tf.variable([[1.0, 2.0], [3.0, 4.0]])
    kernel = tf.variable([[1.0], [2.0]])
    products = tf.matmul(tf.gather(table, [0, 1]), kernel)
    loss = tf.reduce_sum(tf.gather(products, [0]))
    step = tf.train.AdamOptimizer(0.1, lazy: true).minimize(loss)
    tf.global_variables_initializer.run
    step.run

    expect(table.eval).to be_near([[0.9, 1.9], [3.0, 4.0]])
  end
end
