# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's activation functions.
    class Call
      {Sigmoid: :sigmoid, Tanh: :tanh, Softplus: :softplus}.each { |name, operation| define(name.to_s) { |x| map(operation, x) } }

      define("Relu") { |x| map(:max, x, 0, relu: true) }
      define("LeakyRelu") { |x, alpha: 0.01| where(x > 0, x, x * alpha) }
      define("PRelu") { |x, slope| where(x > 0, x, x * slope) }
      define("ThresholdedRelu") { |x, alpha: 1.0| where(x > alpha, x, 0) }
      define("Elu") { |x, alpha: 1.0| elu(x, alpha) }
      define("Celu") { |x, alpha: 1.0| where(x > 0, x, map(:expm1, map(:min, x, 0) / alpha) * alpha) }
      define("Selu") { |x, alpha: 1.6732631921768188, gamma: 1.0507010221481323| elu(x, alpha) * gamma }
      define("Softsign") { |x| x / (map(:abs, x) + 1) }
      define("HardSigmoid") { |x, alpha: 0.2, beta: 0.5| (x * alpha + beta).clamp(0, 1) }
      define("HardSwish") { |x| map(:hard_swish, x) }
      define("Mish") { |x| x * map(:tanh, map(:softplus, x)) }
      define("Swish") { |x, alpha: 1.0| swish(x, alpha) }
      define("SwiGLU") { |gate, x, alpha: 1.0| swish(gate, alpha) * x }
      define("Gelu") { |x, approximate: "none"| gelu(x, approximate) }
      define("GeGLU") { |gate, x, approximate: "none"| gelu(gate, approximate) * x }

      define "Shrink" do |x, bias: 0.0, lambd: 0.5|
        x.in_floats do |real|
          above = where(real > lambd, real - bias, 0)
          where(real < -lambd, real + bias, above)
        end
      end

      define("Softmax") { |x, axis: nil| by_rows(x, axis) { |rows, at| op(:softmax, rows, axis: at) } }
      define("LogSoftmax") { |x, axis: nil| by_rows(x, axis) { |rows, at| log_softmax(rows, at) } }

      define "Hardmax" do |x, axis: nil|
        by_rows(x, axis) do |rows, at|
          op(:one_hot, op(:index_reduce, rows, [at], kind: :max), rows.size(at), Value.from(1, x.dtype), Value.from(0, x.dtype), axis: at)
        end
      end

      # An imported model runs as it does in inference, unless its `training_mode` input says otherwise.
      define "Dropout" do |x, rate = nil, training = nil, ratio: 0.5, seed: nil|
        if training.nil? || training.known == false
          mask_type = (opset < 10) ? x.dtype : :boolean
          next [x, Value.from(true).cast(mask_type).expand(x.shape)]
        end

        rate = where(training, (rate || Value.from(ratio)).cast(x.dtype), 0)
        kept = random(:random_uniform, x.shape, x.dtype, seed, minval: 0, maxval: 1) >= rate
        [where(kept, x / rate.complement, 0), kept]
      end

      def elu(x, alpha) = (alpha == 1) ? map(:elu, x) : where(x > 0, x, map(:elu, x) * alpha)

      def swish(x, alpha) = x * map(:sigmoid, x * alpha)

      def gelu(x, approximate) = map(:gelu, x, approximate: choose(:approximate, approximate, "none" => false, "tanh" => true))

      # Before opset 13, a row is all the axes from `axis` on.
      def by_rows(x, axis)
        axis ||= (opset < 13) ? 1 : -1
        return aligned(x) { |(stored), place| yield(stored, place.call(axis)) } if opset >= 13 || axis == -1 || x.axis(axis) == x.rank - 1

        yield(flattened(x, axis), 1).reshape(x.shape)
      end
    end
  end
end
