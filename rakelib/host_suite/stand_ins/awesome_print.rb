# frozen_string_literal: true

# TensorStream's spec_helper requires this debugging aid, and no example uses it.
