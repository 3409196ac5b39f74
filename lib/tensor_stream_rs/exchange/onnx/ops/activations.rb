# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Activation functions and dropout.
      class Activations < Importer
        include Shared::Statistics

        define("Sigmoid") { |x| map(:sigmoid, x) }
        define("Tanh") { |x| map(:tanh, x) }
        define("Softplus") { |x| map(:softplus, x) }
        define("Softsign") { |x| x / (map(:abs, x) + 1) }
        define("Relu") { |x| map(:max, x, 0, relu: true) }
        define("LeakyRelu") { |x, alpha: 0.01| where(x > 0, x, x * alpha) }
        define("PRelu") { |x, slope| where(x > 0, x, x * slope) }
        define("ThresholdedRelu") { |x, alpha: 1.0| where(x > alpha, x, 0) }
        define("Elu") { |x, alpha: 1.0| elu(x, alpha) }
        define("Selu") { |x, alpha: 1.6732631921768188, gamma: 1.0507010221481323| elu(x, alpha) * gamma }
        define("HardSigmoid") { |x, alpha: 0.2, beta: 0.5| (x * alpha + beta).clamp(0, 1) }
        define("HardSwish") { |x| map(:hard_swish, x) }
        define("Mish") { |x| x * map(:tanh, map(:softplus, x)) }
        define("Swish") { |x, alpha: 1.0| swish(x, alpha) }
        define("SwiGLU") { |gate, x, alpha: 1.0| swish(gate, alpha) * x }
        define("Gelu") { |x, approximate: "none"| gelu(x, approximate) }
        define("GeGLU") { |gate, x, approximate: "none"| gelu(gate, approximate) * x }

        define "Celu" do |x, alpha: 1.0|
          negative_part = map(:expm1, map(:min, x, 0) / alpha) * alpha
          where(x > 0, x, negative_part)
        end

        define "Shrink" do |x, bias: 0.0, lambd: 0.5|
          x.in_floats do |real|
            above = where(real > lambd, real - bias, 0)
            where(real < -lambd, real + bias, above)
          end
        end

        define "Softmax" do |x, axis: nil|
          by_rows(x, axis) { |rows, row_axis| op(:softmax, rows, axis: row_axis) }
        end

        define "LogSoftmax" do |x, axis: nil|
          by_rows(x, axis) { |rows, row_axis| log_softmax(rows, row_axis) }
        end

        define "Hardmax" do |x, axis: nil|
          by_rows(x, axis) do |rows, row_axis|
            largest = op(:index_reduce, rows, [row_axis], kind: :max)
            op(:one_hot, largest, rows.size(row_axis), Value.from(1, x.dtype), Value.from(0, x.dtype), axis: row_axis)
          end
        end

        # An imported model runs as it does in inference, unless its `training_mode` input says otherwise.
        define "Dropout" do |x, rate = nil, training = nil, ratio: 0.5, seed: nil|
          if training.nil? || training.known == false
            mask_type = (opset < 10) ? x.dtype : :boolean
            next [x, Value.from(true).cast(mask_type).expand(x.shape)]
          end

          rate ||= Value.from(ratio)
          rate = where(training, rate.cast(x.dtype), 0)
          kept = random(:random_uniform, x.shape, x.dtype, seed, minval: 0, maxval: 1) >= rate
          [where(kept, x / rate.one_minus, 0), kept]
        end

        private

        def elu(x, alpha)
          return map(:elu, x) if alpha == 1

          where(x > 0, x, map(:elu, x) * alpha)
        end

        def swish(x, alpha) = x * map(:sigmoid, x * alpha)

        def gelu(x, approximate)
          map(:gelu, x, approximate: choose(:approximate, approximate, {"none" => false, "tanh" => true}))
        end

        # Gives the block a tensor and the axis along which its rows lie. Before opset 13, a row is all the axes from
        # `axis` on.
        def by_rows(x, axis)
          axis ||= (opset < 13) ? 1 : -1
          is_one_axis = opset >= 13 || axis == -1 || x.axis(axis) == x.rank - 1
          return x.beneath_transpose { |stored, layout| yield stored, layout.stored_axis(axis) } if is_one_axis

          matrix = onnx("Flatten", x, axis:)
          yield(matrix, 1).reshape(x.shape)
        end
      end
    end
  end
end
